"""A replay as one HTML file that needs nothing else.

A game has many scenes, each through up to six pairs of eyes, and few of their parts differ. So the
file lists each piece of SVG once, each panel as a list of pieces, and each scene as its panels.
"""

import json
from collections.abc import Hashable
from html import escape
from importlib import resources
from string import Template
from typing import Any

from batman_env.render import svg, words
from batman_env.render.drawing import Parts, draw_parts
from batman_env.render.shapes import Panel
from batman_env.replay.scenes import Eyes, Replay


class Numbering(dict[Any, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


def static_file(name: str) -> str:
    return resources.files("batman_env.replay").joinpath("static", name).read_text("utf-8")


def in_stage_order(parts: Parts) -> list[Panel]:
    """As `stage.js` takes them."""
    return [parts.dice, *parts.levels, *parts.seats]


def to_html(replay: Replay, eyes: Eyes = None, seconds: float = 0.8) -> str:
    """`eyes` are those that the page opens with. The file holds every back, as the record does."""
    choices: dict[Eyes, str] = {None: "A spectator's"}
    choices |= {seat: f"Player {seat}'s" for seat in range(replay.rules.num_players)}
    choices["all"] = "Show all backs"
    pieces, panels, texts = Numbering(), Numbering(), Numbering()

    def number(panel: Panel) -> int:
        strings = (svg.opening(panel), *map(svg.stamp_svg, panel.stamps))
        return panels[tuple(pieces[string] for string in strings)]

    steps = []
    for moment in replay.moments():
        step = []
        for scene in map(moment.scene, choices):
            parts = draw_parts(scene.view, shading=scene.shading, numbers=True)
            step.append(
                [texts[scene.told], texts[scene.advice], *map(number, in_stage_order(parts))]
            )
        steps.append(step)

    data = {"pieces": [*pieces], "panels": [*panels], "texts": [*texts], "steps": steps}
    opening = next(replay.moments()).scene(eyes)
    first = draw_parts(opening.view, shading=opening.shading, numbers=True)
    return Template(static_file("replay.html")).substitute(
        title=escape(words.printable(replay.rules.board.name)),
        style=static_file("stage.css"),
        script=static_file("stage.js") + static_file("replay.js"),
        # With no "<" in it, no name can end the script.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        eyes="".join(
            f"<option{' selected' * (each == eyes)}>{name}</option>"
            for each, name in choices.items()
        ),
        last=len(steps) - 1,
        pause=round(1000 * seconds),
        told=escape(opening.told),
        dice=_slots([first.dice]),
        levels=_slots(first.levels),
        seats=_slots(first.seats),
    )


def _slots(panels: list[Panel]) -> str:
    return "".join(
        f'<div class="slot"><div class="picture">{svg.to_svg(panel)}</div></div>'
        for panel in panels
    )
