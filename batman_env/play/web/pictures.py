"""The drawing, as the page takes it."""

from collections.abc import Sequence
from typing import Any

from batman_env.game.view import View
from batman_env.render import board_map, colours, icons
from batman_env.render.drawing import draw_parts
from batman_env.render.shapes import Panel, Sprite, Stamp, sprite
from batman_env.render.svg import to_svg
from batman_env.render.words import Cast
from batman_env.replay.advice import on_spaces
from batman_env.replay.page import in_stage_order


def of(view: View, cast: Cast, chances: dict[int, float] | None = None) -> dict[str, Any]:
    shading = on_spaces(chances or {}, view.rules.board.spaces)
    parts = draw_parts(view, shading=shading, numbers=True, cast=cast)
    return {"panels": [*map(to_svg, in_stage_order(parts))], "levels": len(parts.levels)}


def places(view: View, spaces: Sequence[int]) -> dict[int, dict[str, float]]:
    """Where each space's button goes: its level, and its box in that level's own units."""
    levels = board_map.levels(view.rules.board, view.rules.starts, True)
    return {
        space: {"level": index, "x": x, "y": y, "size": board_map.PITCH}
        for space in spaces
        for index, level in enumerate(levels)
        if space in level.centres
        for x, y in [level.centres[space]]
    }


def key() -> list[tuple[str, str]]:
    """Each symbol as SVG, with its meaning."""

    def space(mark: str, name: str = "") -> Sprite:
        floor = board_map.tile(0, 0, colours.TILES["sidewalk"])
        return sprite(floor, *board_map.mark_shapes(mark, name, 0, 0))

    symbols = {
        "A player's Batman": icons.figure(0),
        "That player's Start": sprite(*board_map.house(0, 0, colours.home(0), "0")),
        "A Commando chip": icons.chip(None),
        "A clown chip (R for red)": icons.chip("red"),
        "A chip's odds of an emblem": icons.tag("50%", colours.PANEL_LIGHT, colours.PALE),
        "A back with an emblem": icons.back(True),
        "A blank back": icons.back(False),
        "A back you have not seen": icons.back(None),
        "A manhole": space("M", "A"),
        "The grate under it": space("G", "A"),
        "A Battle Space": space("B"),
        "A circle with no chip": space("o"),
        "Bat: you win the battle": icons.battle_die("bat"),
        "Catwoman: back to Start": icons.battle_die("catwoman"),
        "Umbrella: back to Start, and an explosion": icons.battle_die("umbrella"),
        "An explosion": icons.explosion(True),
    }
    return [
        (to_svg(Panel("", 44, 44, (Stamp(symbol, 22, 22),))), meaning)
        for meaning, symbol in symbols.items()
    ]
