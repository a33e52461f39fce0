"""All that the page is told of a game. Until the end, it is made from the person's view alone."""

from collections.abc import Sequence
from typing import Any

from batman_env.game.game import View
from batman_env.play.human_game import HumanGame, Step
from batman_env.render import board_map, words
from batman_env.render.cast import STRANGERS, Cast, printable
from batman_env.render.drawing import draw_parts
from batman_env.render.scores import score_sheet
from batman_env.render.shapes import PITCH
from batman_env.render.svg import to_svg
from batman_env.replay.advice import Reader
from batman_env.replay.page import in_stage_order

STORY_LINES = 300

Json = dict[str, Any]


def picture(view: View, cast: Cast = STRANGERS, reader: Reader = None, **options: Any) -> Json:
    """`options` are those of `draw_parts`."""
    beliefs = reader(view) if reader and not view.is_over else None
    parts = draw_parts(view, numbers=True, cast=cast, beliefs=beliefs, **options)
    return {"panels": [*map(to_svg, in_stage_order(parts))], "levels": len(parts.levels)}


def position(human_game: HumanGame, steps: Sequence[Step], reader: Reader) -> Json:
    """The newest steps, and the position after them."""
    view, cast, events = human_game.view, human_game.cast, len(human_game.story)
    asked = view.to_act == human_game.seat
    return {
        "event": events,
        "players": view.rules.num_players,
        "seat": human_game.seat,
        "story": human_game.story[: events - len(steps)][-STORY_LINES:],
        "steps": [
            {"player": player, "told": told, **picture(seen, cast, reader, turn=turn)}
            for player, told, seen, turn in steps
        ],
        **picture(view, cast, reader, turn=steps[-1].turn if steps and not asked else None),
        "over": view.is_over,
        "scores": score_sheet(view, cast),
        "record": human_game.record() if view.is_over else None,
        "file": printable(str(human_game.file.path or "")),
        "prompt": human_game.question() if asked else words.situation(view, cast),
        "moves": _moves(human_game) if asked else [],
        "answers": [
            {"action": action, "label": words.action_name(view, action)}
            for action in view.legal_actions()
            if action >= view.rules.yes
        ],
    }


def hint(human_game: HumanGame, reader: Reader) -> Json:
    """`event` lets a page that shows an older position notice that."""
    view, (said, action) = human_game.view, human_game.hint()
    shading = {action: 1.0} if action < view.rules.yes else {}
    drawn = picture(view, human_game.cast, reader, shading=shading)
    return {"said": said, "action": action, "event": len(human_game.story), **drawn}


def summary(human_game: HumanGame) -> str:
    """What a button says of a game that can be continued."""
    opponents = ", ".join(printable(name, 24) for name in human_game.opponents)
    file = f" ({printable(human_game.file.path.name, 40)})" if human_game.file.path else ""
    return f"turn {words.turn_number(human_game.view)} against {opponents}{file}"


def _moves(human_game: HumanGame) -> list[Json]:
    """Each space's button: its level, and its box in that level's own units."""
    view = human_game.view
    levels = board_map.levels(view.rules.board, view.rules.starts, True)
    return [
        {"action": space, "about": human_game.describe(space)}
        | {"level": index, "x": x, "y": y, "size": PITCH}
        for space in view.reachable
        for index, level in enumerate(levels)
        if space in level.centres
        for x, y in [level.centres[space]]
    ]
