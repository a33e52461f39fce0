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
from batman_env.replay.scenes import Eyes, Replay, Scene, may_hear_advice
from batman_env.review import SMALLEST_LOSS_TOLD, Decision, Review, caveat, verdict, worst_of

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
    at_worst: bool = False,
) -> str:
    """The page opens with these `eyes` and `beliefs`. It holds every back, as the record does.

    `#frame=57` at the end of its address opens it at the position before event 57. Without
    that it opens at the deal or, with `at_worst`, at the worst move.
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
            judged=scene.judged,
        )

    steps = []
    judged = {each.event: each for each in review.decisions} if review else {}
    for frame, moment in enumerate(replay.moments()):
        scenes = (
            _with_verdict(replay.scene(moment, each), each, judged.get(frame)) for each in choices
        )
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
    more = {"atWorst": at_worst, "caveat": caveat(replay.rules)}
    data["review"] = review and _graph_data(review, cast, eyes) | more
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


def _with_verdict(scene: Scene, eyes: Eyes, decision: Decision | None) -> Scene:
    """The position before a decision, with what that cost and both moves marked."""
    if decision is None or decision.loss < SMALLEST_LOSS_TOLD or not may_hear_advice(scene.view):
        return scene
    who, told = f"Player {decision.player}", decision.told
    if eyes is None:  # The odds and the reason follow from that player's backs.
        told = verdict(scene.view, decision.action, decision.best, decision.loss)
        told += f" {who}'s eyes show why." if decision.reason else ""
    known = f", by what {who} knew" if eyes == "all" else ""
    advice = f"{scene.advice} {who}'s next decision{known}: {told}".strip()
    return scene._replace(advice=advice, judged=(decision.action, decision.best))


def _graph_data(review: Review, cast: Cast, eyes: Eyes) -> dict[str, Any]:
    """The review as `graph.js` takes it, with shares of a win in percent."""
    seats = range(len(review.players))
    person = cast.person()
    first = eyes if isinstance(eyes, int) else person  # The reader's own mistakes come first.
    worst = worst_of(review, first)

    def whose(seat: int | None) -> str:
        return "The" if seat is None else "Your" if seat == person else f"Player {seat}'s"

    def entry(each: Decision) -> dict[str, Any]:
        told = f"Turn {each.turn}: {each.kind} cost {each.loss:.1%}"
        return {"event": each.event, "player": each.player, "loss": each.loss, "told": told}

    costliest = sorted(review.mistakes, key=lambda each: -each.loss)
    return {
        "chances": (100 * review.chances.astype(float)).round(1).tolist(),
        "players": [
            {
                "name": cast.full(seat, limit=200),
                "luck": f"{player.luck:+.1%}",
                "loss": f"{player.loss:.1%}",
            }
            for seat, player in enumerate(review.players)
        ],
        "mistakes": [
            {
                "heading": f"{whose(seat)} mistakes",
                "entries": [entry(each) for each in costliest if each.player == seat],
            }
            for seat in sorted(seats, key=lambda seat: seat != first)
        ],
        "worst": worst and entry(worst) | {"told": f"{whose(first)} worst move: turn {worst.turn}"},
    }


def _slots(panels: list[Panel]) -> str:
    return "".join(
        f'<div class="slot"><div class="picture">{svg.to_svg(panel)}</div></div>'
        for panel in panels
    )
