"""The one drawing of a game: its two levels, the dice and explosions, and each player's chips."""

import math
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from batman_env.checks import whole_number
from batman_env.errors import InputError, brief
from batman_env.game.board import Board
from batman_env.game.game import View
from batman_env.render import board_map, cards, colours, icons, words
from batman_env.render.board_map import NUDGE, PANEL_WIDTH, Level
from batman_env.render.cast import STRANGERS, Cast, printable
from batman_env.render.colours import GOLD, INK, PALE
from batman_env.render.icons import label
from batman_env.render.shapes import Panel, Sprite, Stamp, sprite

GAP = 10
SHARED_SPOTS = ((-11, -9), (11, 10), (11, -9), (-11, 10))


class Parts(NamedTuple):
    """A web page lays these out to fit its window. `draw_view` makes one picture of them."""

    levels: list[Panel]
    dice: Panel
    seats: list[Panel]


def draw_view(
    view: View,
    *,
    shading: Mapping[int, float] | None = None,
    numbers: bool = False,
    caption: str | None = None,
    cast: Cast = STRANGERS,
    turn: int | None = None,
    beliefs: np.ndarray | None = None,
) -> Panel:
    """Its size depends on the rules and the cast alone, as a video needs."""
    parts = draw_parts(
        view, shading=shading, numbers=numbers, cast=cast, turn=turn, beliefs=beliefs
    )
    name = view.rules.board.name
    caption = words.situation(view, cast) if caption is None else caption
    heading = f"{printable(name, 36)}, {words.whose_eyes(view, cast)}"
    rows = [[cards.caption_panel(heading, caption), parts.dice], *_level_rows(parts.levels)]
    rows += [parts.seats[first : first + 2] for first in range(0, len(parts.seats), 2)]
    rows += [[cards.note_panel(cast.unfair_sight())]] if cast.unfair_sight() else []
    return _arrange(f"{printable(name)}: {caption}", rows)


def draw_board(
    board: Board, shading: Mapping[int, float] | None = None, numbers: bool = False
) -> Panel:
    """An empty board. The space with the largest value in `shading` is the darkest."""
    shades = _shades(board, shading)
    panels = [
        _level_panel(level, _tints(level, shades), [])
        for level in board_map.levels(board, None, numbers)
    ]
    name = printable(board.name)
    title = Stamp(label(printable(name, 40), 17, PALE, bold=True), 16, 13)
    return _arrange(name, [[Panel(name, PANEL_WIDTH, 24, (title,))], *_level_rows(panels)])


def draw_parts(
    view: View,
    *,
    shading: Mapping[int, float] | None = None,
    numbers: bool = False,
    cast: Cast = STRANGERS,
    turn: int | None = None,
    beliefs: np.ndarray | None = None,
) -> Parts:
    """`shading` holds a chance for some spaces, such as an agent's of moving there.

    `turn` is that of the event shown, which may have ended it. `beliefs` are by chip, and are
    drawn beside the odds.
    """
    rules, positions = view.rules, view.positions
    shades, lit = _shades(rules.board, shading), view.reachable
    covered = {*positions, *view.chip_spaces, *shades} if numbers else set()
    panels = []
    for level in board_map.levels(rules.board, rules.starts, numbers):
        at = level.centres
        under = [Stamp(board_map.light(), *at[space], "lit") for space in lit if space in at]
        pieces = _chips(level, view, beliefs) + _figures(level, positions, view.chip_spaces)
        pieces += [Stamp(board_map.number_plate(each), *at[each]) for each in at if each in covered]
        pieces += _choices(level, shading or {})
        panels.append(_level_panel(level, under + _tints(level, shades), pieces))
    seats = [cards.seat_panel(view, seat, cast, beliefs) for seat in range(rules.num_players)]
    return Parts(panels, cards.dice_panel(view, turn or words.turn_number(view)), seats)


def _chips(level: Level, view: View, beliefs: np.ndarray | None) -> list[Stamp]:
    backs, odds, stamps = view.backs, view.emblem_odds, []
    for chip, space in enumerate(view.chip_spaces):
        if space in level.centres:
            x, y = level.centres[space]
            stamps.append(Stamp(icons.chip(words.clown_colour(chip)), x + NUDGE + 1, y + 1))
            stamps.append(Stamp(_back_or_odds(backs[chip], odds[chip]), x + NUDGE - 1, y + 17))
            if beliefs is not None:
                stamps += cards.belief_stamps(odds[chip], beliefs[chip], x, y + 17)
    return stamps


def _choices(level: Level, shading: Mapping[int, float]) -> list[Stamp]:
    """A page finds the likeliest by its name, to scroll to it."""
    most, stamps = max(shading.values(), default=0), []
    for space, chance in shading.items():
        if space in level.centres and round(chance, 2):
            x, y = level.centres[space]
            name = "advised" if chance == most else ""
            stamps.append(Stamp(icons.choice(round(chance, 2)), x + 13, y - 16, name))
    return stamps


def _shades(board: Board, shading: Mapping[int, float] | None) -> dict[int, float]:
    for space, value in (shading or {}).items():
        whole_number("A shaded space", space, 0, board.spaces - 1)
        if not 0 <= value < math.inf:
            raise InputError(f"The shade of space {space} must be 0 or more, not {brief(value)}.")
    darkest = max((shading or {}).values(), default=0)
    return {space: value / darkest for space, value in (shading or {}).items() if value > 0}


def _tints(level: Level, shades: Mapping[int, float]) -> list[Stamp]:
    steps = {space: round(24 * shade) for space, shade in shades.items() if space in level.centres}
    return [Stamp(_tint(step), *level.centres[space]) for space, step in steps.items() if step]


@lru_cache
def _tint(step: int) -> Sprite:
    """From the same pale colour on both levels, so that they can be compared."""
    return sprite(board_map.tile(0, 0, colours.heat(step / 24)))


def _back_or_odds(back: bool | None, odds: float) -> Sprite:
    if back is not None:
        return icons.back(back)
    return icons.tag(words.percent(odds), *((GOLD, INK) if odds == 1 else (INK, PALE)))


def _figures(level: Level, positions: tuple[int, ...], chips: Container[int | None]) -> list[Stamp]:
    stamps = []
    for seat, space in enumerate(positions):
        if space in level.centres:
            x, y = level.centres[space]
            figure = icons.figure(seat)
            if positions.count(space) > 1 or space in chips:
                across, down = SHARED_SPOTS[positions[:seat].count(space)]
                figure, x, y = icons.small_figure(seat), x + across, y + down
            stamps.append(Stamp(figure, x, y, f"figure-{seat}"))
    return stamps


def _level_panel(level: Level, under: list[Stamp], pieces: list[Stamp]) -> Panel:
    stamps = (Stamp(level.floor), *under, Stamp(level.marks), *pieces)
    return Panel(f"The {level.name}", level.width, level.height, stamps)


def _level_rows(levels: list[Panel]) -> list[list[Panel]]:
    """Side by side, unless they are much wider than high."""
    wide = any(level.width > max(PANEL_WIDTH, 1.5 * level.height) for level in levels)
    return [[level] for level in levels] if wide else [levels]


def _arrange(title: str, rows: list[list[Panel]]) -> Panel:
    stamps: list[Stamp] = []
    width, y = 0, GAP
    for row in rows:
        x = GAP
        for panel in row:
            stamps += panel.placed(x, y)
            x += panel.width + GAP
        width, y = max(width, x), y + max(panel.height for panel in row) + GAP
    return Panel(title, width, y, tuple(stamps))
