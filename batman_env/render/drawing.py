"""The one drawing of a game: its two levels, the dice and explosions, and each player's chips."""

import math
import textwrap
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from batman_env.checks import whole_number
from batman_env.errors import InputError, brief
from batman_env.game.board import Board
from batman_env.game.view import View
from batman_env.render import board_map, colours, icons, words
from batman_env.render.board_map import PANEL_WIDTH, Level
from batman_env.render.colours import GOLD, INK, MUTED, PALE, PANEL, WHITE
from batman_env.render.icons import label
from batman_env.render.shapes import Box, Panel, Polygon, Sprite, Stamp, sprite
from batman_env.render.words import STRANGERS, Cast

GAP = 10
BAR_HEIGHT = 74
SEAT_HEIGHT = 80
MOST_EXPLOSIONS_DRAWN = 8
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
) -> Panel:
    """Its size depends on the rules alone, as a video needs."""
    parts = draw_parts(view, shading=shading, numbers=numbers, cast=cast)
    name = view.rules.board.name
    caption = words.situation(view, cast) if caption is None else caption
    heading = f"{words.printable(name, 36)}, {words.whose_eyes(view, cast)}"
    rows = [[_caption_panel(heading, caption), parts.dice], *_level_rows(parts.levels)]
    rows += [parts.seats[first : first + 2] for first in range(0, len(parts.seats), 2)]
    return _arrange(f"{words.printable(name)}: {caption}", rows)


def draw_board(
    board: Board, shading: Mapping[int, float] | None = None, numbers: bool = False
) -> Panel:
    """An empty board. The space with the largest value in `shading` is the darkest."""
    shades = _shades(board, shading)
    panels = [
        _level_panel(level, _tints(level, shades), [])
        for level in board_map.levels(board, None, numbers)
    ]
    name = words.printable(board.name)
    title = Stamp(label(words.printable(name, 40), 17, PALE, bold=True), 16, 13)
    return _arrange(name, [[Panel(name, PANEL_WIDTH, 24, (title,))], *_level_rows(panels)])


def draw_parts(
    view: View,
    *,
    shading: Mapping[int, float] | None = None,
    numbers: bool = False,
    cast: Cast = STRANGERS,
) -> Parts:
    """`shading` holds a chance for some spaces, such as an agent's of moving there."""
    rules = view.rules
    shades, lit, odds = _shades(rules.board, shading), words.reachable(view), view.emblem_odds
    chips = {space: chip for chip, space in enumerate(view.chip_spaces) if space is not None}
    backs, positions = view.backs, view.positions
    panels = []
    for level in board_map.levels(rules.board, rules.starts, numbers):
        at = level.centres
        under = [Stamp(_light(), *at[space]) for space in lit if space in at]
        pieces = []
        for space in sorted(chips.keys() & at.keys()):
            (x, y), chip = at[space], chips[space]
            pieces.append(Stamp(icons.chip(words.clown_colour(chip)), x + 1, y + 1))
            pieces.append(Stamp(_back_or_odds(backs[chip], odds[chip]), x + 1, y + 17))
        pieces += _figures(level, positions, chips.keys())
        for space, chance in (shading or {}).items():
            if space in at and chance >= 0.005:
                tag = icons.tag(words.percent(chance), colours.HEAT, WHITE)
                pieces.append(Stamp(tag, at[space][0] + 9, at[space][1] - 20))
        panels.append(_level_panel(level, under + _tints(level, shades), pieces))
    seats = [_seat_panel(view, seat, cast, backs) for seat in range(rules.num_players)]
    return Parts(panels, _dice_panel(view), seats)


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


@lru_cache
def _light() -> Sprite:
    """The folded corner marks it where there is no colour."""
    corner = Polygon(((10, -20), (20, -20), (20, -10)), INK)
    return sprite(board_map.tile(0, 0, colours.LIT, WHITE), corner)


def _back_or_odds(back: bool | None, odds: float) -> Sprite:
    if back is not None:
        return icons.back(back)
    return icons.tag(words.percent(odds), *((GOLD, INK) if odds == 1 else (INK, PALE)))


def _figures(level: Level, positions: tuple[int, ...], chips: Container[int]) -> list[Stamp]:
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


@lru_cache
def _card(height: int, edge: str | None = None) -> Sprite:
    return sprite(Box(1, 1, PANEL_WIDTH - 2, height - 2, PANEL, 12, edge, 2))


def _caption_panel(heading: str, caption: str) -> Panel:
    stamps = [Stamp(_card(BAR_HEIGHT)), Stamp(label(heading, 11, MUTED), 16, 15)]
    lines = textwrap.wrap(caption, 56)
    size, step = 15, 19
    if len(lines) > 2:
        lines, size, step = textwrap.wrap(caption, 70, max_lines=3, placeholder="..."), 12, 14
    for index, line in enumerate(lines):
        y = 46 + step * (index - (len(lines) - 1) / 2)
        stamps.append(Stamp(label(line, size, PALE), 16, round(y)))
    return Panel(caption, PANEL_WIDTH, BAR_HEIGHT, tuple(stamps))


def _dice_panel(view: View) -> Panel:
    roll, face = words.last_dice(view)
    gone_off, limit = view.explosions, view.rules.explosions
    turn = words.turn_number(view)
    explosions = f"Explosions: {gone_off:,} of {limit:,}"
    stamps = [
        Stamp(_card(BAR_HEIGHT)),
        Stamp(label("Turn", 11, MUTED, "middle"), 40, 15),
        Stamp(label(f"{turn:,}", 22 if turn < 1000 else 13, PALE, "middle", True), 40, 45),
        Stamp(label("Move", 11, MUTED, "middle"), 104, 15),
        Stamp(icons.movement_die(roll), 104, 45),
        Stamp(label("Battle", 11, MUTED, "middle"), 158, 15),
        Stamp(icons.battle_die(face), 158, 45),
        Stamp(label(explosions, 11, MUTED), 208, 15),
    ]
    drawn = min(limit, MOST_EXPLOSIONS_DRAWN)
    for index in range(drawn):
        icon = icons.explosion((index + 1) * limit <= gone_off * drawn)
        stamps.append(Stamp(icon, 221 + index * (40 if drawn <= 6 else 30), 45))
    title = f"Movement Die: {roll or 'none'}. Battle Die: {face or 'none'}. {explosions}."
    return Panel(title, PANEL_WIDTH, BAR_HEIGHT, tuple(stamps))


def _seat_panel(view: View, seat: int, cast: Cast, backs: Sequence[bool | None]) -> Panel:
    held, result = view.held[seat], view.result
    facts = words.standing(view, seat)
    marked = seat in result.winners if result else seat == view.to_act
    stressed = marked if result else view.announced[seat]
    stamps = [
        Stamp(_card(SEAT_HEIGHT, GOLD if marked else None)),
        Stamp(icons.figure(seat), 30, 42),
        Stamp(label(cast.full(seat), 13, PALE, bold=True), 58, 17),
        Stamp(label(facts, 11, GOLD if stressed else MUTED, "end"), 446, 17),
    ]
    step = min(35, 357 // max(len(held) - 1, 1))
    for index, chip in enumerate(held):
        stamps.append(Stamp(icons.chip(words.clown_colour(chip)), 74 + index * step, 47))
        stamps.append(Stamp(icons.back(backs[chip]), 74 + index * step, 66))
    return Panel(f"{cast.full(seat)}: {facts}", PANEL_WIDTH, SEAT_HEIGHT, tuple(stamps))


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
