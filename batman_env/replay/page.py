"""A replay, with its review, as one HTML file that needs nothing else.

A game has many scenes, each through up to six pairs of eyes, and few of their parts differ. So the
file lists each piece of SVG once, each panel as a list of pieces, and each scene as its panels.
"""

import base64
import hashlib
import json
from collections.abc import Hashable
from html import escape
from importlib import resources
from string import Template
from typing import Any

from batman_env.render import svg
from batman_env.render.drawing import Parts, draw_parts
from batman_env.render.shapes import Panel
from batman_env.render.words import Cast, printable, score_sheet
from batman_env.replay.scenes import Eyes, Replay, Scene, may_hear_advice, on_spaces
from batman_env.review import CAVEAT, Decision, Review

SMALLEST_LOSS_TOLD = 0.0005  # Less would be told as 0.0%.
STYLES = ("stage.css", "replay.css")
SCRIPTS = ("stage.js", "graph.js", "replay.js")


class _Numbering(dict[Any, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


def _static_text(*names: str) -> str:
    """These files of the `static` folder, one after the other."""
    folder = resources.files("batman_env.replay") / "static"
    return "".join((folder / name).read_text("utf-8") for name in names)


def content_policy() -> str:
    """The page's security policy: it may run its own script and style, and load nothing."""

    def digest(names: tuple[str, ...]) -> str:
        return base64.b64encode(hashlib.sha256(_static_text(*names).encode()).digest()).decode()

    return (
        f"default-src 'none'; script-src 'sha256-{digest(SCRIPTS)}'; "
        f"style-src 'sha256-{digest(STYLES)}'; img-src data:; frame-ancestors 'none'"
    )


def in_stage_order(parts: Parts) -> list[Panel]:
    """The panels in the order in which `stage.js` takes them."""
    return [parts.dice, *parts.levels, *parts.seats]


def to_html(
    replay: Replay,
    eyes: Eyes = None,
    seconds: float = 0.8,
    review: Review | None = None,
    beliefs: bool = False,
) -> str:
    """The page opens with these `eyes` and `beliefs`. It holds every back, as the record does.

    `#frame=57` at the end of its address opens it at the position before event 57.
    """
    cast = replay.cast
    choices: dict[Eyes, str] = {None: "A spectator's"}
    choices |= {seat: f"Player {seat}'s" for seat in range(replay.rules.num_players)}
    choices["all"] = "Show all backs"
    pieces, panels, texts = _Numbering(), _Numbering(), _Numbering()

    def number(panel: Panel) -> int:
        strings = (svg.opening(panel), *map(svg.stamp_svg, panel.stamps))
        return panels[tuple(pieces[string] for string in strings)]

    def draw(scene: Scene) -> Parts:
        return draw_parts(
            scene.view,
            shading=scene.shading,
            numbers=True,
            cast=cast,
            turn=scene.turn,
            beliefs=scene.beliefs,
        )

    steps = []
    judged = {each.event: each for each in review.decisions} if review else {}
    for frame, moment in enumerate(replay.moments()):
        scenes = (_with_verdict(replay.scene(moment, each), judged.get(frame)) for each in choices)
        steps.append(
            [
                [texts[scene.told], texts[scene.advice], *map(number, in_stage_order(draw(scene)))]
                for scene in scenes
            ]
        )

    data: dict[str, Any] = {
        "pieces": [*pieces],
        "panels": [*panels],
        "texts": [*texts],
        "steps": steps,
    }
    data |= {"scores": score_sheet(replay.end.view(None), cast), "legend": svg.legend()}
    data["review"] = review and _graph_data(review, cast)
    opening = next(replay.scenes(eyes))
    first = draw(opening)
    return Template(_static_text("replay.html")).substitute(
        title=escape(printable(replay.rules.board.name)),
        style=_static_text(*STYLES),
        script=_static_text(*SCRIPTS),
        # With no "<" in it, no name can end the script.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        seating=escape(cast.seating() or "The record does not say who played."),
        sight=escape(cast.unfair_sight()),
        eyes="".join(
            f'<option value="{"public" if each is None else each}"'
            f"{' selected' if each == eyes else ''}>{name}</option>"
            for each, name in choices.items()
        ),
        beliefs=f'aria-pressed="{json.dumps(beliefs)}"' if replay.reader else "hidden",
        last=len(steps) - 1,
        pause=round(1000 * seconds),
        told=escape(opening.told),
        dice=_slots([first.dice]),
        levels=_slots(first.levels),
        seats=_slots(first.seats),
    )


def _with_verdict(scene: Scene, decision: Decision | None) -> Scene:
    """The position before a decision, with what that cost and the better space marked."""
    if decision is None or decision.loss < SMALLEST_LOSS_TOLD or not may_hear_advice(scene.view):
        return scene
    verdict = f"Player {decision.player}'s next decision: {decision.told}"
    better = on_spaces({decision.best: 1.0}, scene.view.rules.board.spaces)
    shading = scene.shading if scene.advice else better
    return scene._replace(advice=f"{scene.advice} {verdict}".strip(), shading=shading)


def _graph_data(review: Review, cast: Cast) -> dict[str, Any]:
    """The review as `graph.js` takes it, with shares of a win in percent."""
    return {
        "chances": (100 * review.chances.astype(float)).round(1).tolist(),
        "players": [
            {
                "name": cast.full(seat),
                "luck": f"{player.luck:+.1%}",
                "loss": f"{player.loss:.1%}",
            }
            for seat, player in enumerate(review.players)
        ],
        "mistakes": [
            {
                "event": each.event,
                "player": each.player,
                "told": f"Turn {each.turn}, Player {each.player}: {each.kind} cost "
                f"{each.loss:.1%} of a win",
            }
            for each in review.mistakes
        ],
        "caveat": CAVEAT,
    }


def _slots(panels: list[Panel]) -> str:
    return "".join(
        f'<div class="slot"><div class="picture">{svg.to_svg(panel)}</div></div>'
        for panel in panels
    )
