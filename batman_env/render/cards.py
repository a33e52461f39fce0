"""The panels round the board: the caption, the dice and explosions, and each player's chips."""

import textwrap
from functools import lru_cache

import numpy as np

from batman_env.game.game import View
from batman_env.render import icons, words
from batman_env.render.board_map import PANEL_WIDTH
from batman_env.render.cast import Cast
from batman_env.render.colours import GOLD, MUTED, PALE, PANEL
from batman_env.render.icons import SMALL, label
from batman_env.render.shapes import Box, Panel, Sprite, Stamp, sprite

BAR_HEIGHT = 74
SEAT_HEIGHT = 84
MOST_EXPLOSIONS_DRAWN = 8
CHIP_STEP = 48


def caption_panel(heading: str, caption: str) -> Panel:
    stamps = [Stamp(_card(BAR_HEIGHT)), Stamp(label(heading, 11, MUTED), 16, 15)]
    lines = textwrap.wrap(caption, 56)
    size, step = 15, 19
    if len(lines) > 2:
        lines, size, step = textwrap.wrap(caption, 70, max_lines=3, placeholder="..."), 12, 14
    for index, line in enumerate(lines):
        y = 46 + step * (index - (len(lines) - 1) / 2)
        stamps.append(Stamp(label(line, size, PALE), 16, round(y)))
    return Panel(caption, PANEL_WIDTH, BAR_HEIGHT, tuple(stamps))


def note_panel(note: str) -> Panel:
    lines = enumerate(textwrap.wrap(note, 62))
    stamps = tuple(Stamp(label(line, SMALL, GOLD), 4, 10 + 18 * index) for index, line in lines)
    return Panel(note, PANEL_WIDTH, 2 + 18 * len(stamps), stamps)


def dice_panel(view: View, turn: int) -> Panel:
    roll, face = words.last_dice(view)
    gone_off, limit = view.explosions, view.rules.explosions
    explosions = f"Explosions: {gone_off:,} of {limit:,}"
    stamps = [
        Stamp(_card(BAR_HEIGHT)),
        Stamp(label("Turn", SMALL, MUTED, "middle"), 40, 15),
        Stamp(label(f"{turn:,}", 22 if turn < 1000 else SMALL, PALE, "middle", True), 40, 46),
        Stamp(label("Move", SMALL, MUTED, "middle"), 104, 15),
        Stamp(icons.movement_die(roll), 104, 46),
        Stamp(label("Battle", SMALL, MUTED, "middle"), 158, 15),
        Stamp(icons.battle_die(face), 158, 46),
        Stamp(label(explosions, SMALL, MUTED), 208, 15),
    ]
    drawn = min(limit, MOST_EXPLOSIONS_DRAWN)
    for index in range(drawn):
        icon = icons.explosion((index + 1) * limit <= gone_off * drawn)
        stamps.append(Stamp(icon, 221 + index * (40 if drawn <= 6 else 30), 46))
    dice = f"Movement Die: {roll or 'none'}. Battle Die: {face or 'none'}."
    return Panel(f"Turn {turn}. {dice} {explosions}.", PANEL_WIDTH, BAR_HEIGHT, tuple(stamps))


def seat_panel(view: View, seat: int, cast: Cast, beliefs: np.ndarray | None) -> Panel:
    held, result, backs = view.held[seat], view.result, view.backs
    facts = words.standing(view, seat)
    marked = seat in result.winners if result else seat == view.to_act
    stressed = marked if result else view.announced[seat]
    name = cast.full(seat, min(max(40 - len(facts), 8), 24))  # The two share a line.
    stamps = [
        Stamp(_card(SEAT_HEIGHT, GOLD if marked else None)),
        Stamp(icons.figure(seat), 28, 52),
        Stamp(label(name, SMALL, PALE, bold=True), 14, 17),
        Stamp(label(facts, SMALL, GOLD if stressed else MUTED, "end"), 446, 17),
    ]
    step = min(CHIP_STEP, 357 // max(len(held) - 1, 1))
    for index, chip in enumerate(held):
        x = 74 + index * step
        stamps.append(Stamp(icons.chip(words.clown_colour(chip)), x, 48))
        stamps.append(Stamp(icons.back(backs[chip]), x, 69))
        if beliefs is not None and backs[chip] is None:
            stamps += belief_stamps(view.emblem_odds[chip], beliefs[chip], x, 69, step == CHIP_STEP)
    return Panel(f"{cast.full(seat)}: {facts}", PANEL_WIDTH, SEAT_HEIGHT, tuple(stamps))


def belief_stamps(
    odds: float, belief: float, x: float, y: float, with_odds: bool = True
) -> list[Stamp]:
    """None for a chip whose back is certain. A page shows and hides them by their name."""
    if odds in (0, 1):
        return []
    believed = min(max(round(100 * belief), 1), 99)  # Reading a rival never gives certainty.
    icon = icons.odds_and_belief(round(100 * odds) if with_odds else None, believed)
    return [Stamp(icon, x, y, "belief")]


@lru_cache
def _card(height: int, edge: str | None = None) -> Sprite:
    return sprite(Box(1, 1, PANEL_WIDTH - 2, height - 2, PANEL, 12, edge, 2))
