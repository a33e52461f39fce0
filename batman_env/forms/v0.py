"""The observation vector of `batman_v0`. Every number is between 0 and 1.

A part with four numbers lists the players from the observer on; the places of absent players are 0.
`docs/environment.md` describes each part.
"""

from typing import Any, TypeAlias

import numpy as np

from batman_env.engine.knowledge import (
    Deductions,
    deduce,
    expected_emblems,
    known_backs,
    seen_emblems,
)
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import bit_adder, count_bits, record_reader
from batman_env.engine.state import (
    CHIPS,
    CLOWN_CHIPS,
    COMMANDO_CHIPS,
    HIGHEST_ROLL,
    MAX_PLAYERS,
    Array,
    Phase,
    State,
)
from batman_env.engine.tables import Tables

BOUNDS = (0.0, 1.0)
FIXED_PARTS = {
    "phase": 3,
    "roll": 1,
    "explosions": 1,
    "race_open": 1,
    "seat": MAX_PLAYERS,
    "seated": MAX_PLAYERS,
    "turn": MAX_PLAYERS,
    "to_act": MAX_PLAYERS,
    "position": MAX_PLAYERS,
    "penguin_distance": MAX_PLAYERS,
    "announced": MAX_PLAYERS,
    "lost_to_penguin": MAX_PLAYERS,
    "captor": MAX_PLAYERS,
    "declined_with": MAX_PLAYERS,
    "chip_count": MAX_PLAYERS,
    "emblem_progress": MAX_PLAYERS,
    "chip_circle": CHIPS,
    "chip_holder": CHIPS,
    "back_revealed": CHIPS,
    "back_known": CHIPS,
    "back_emblem": CHIPS,
    "emblem_odds": CHIPS,
}
FIXED_SIZE = sum(FIXED_PARTS.values())

# Compiled code reads and writes the fixed parts of a vector by name.
Parts: TypeAlias = Any
as_parts = record_reader(np.dtype([(name, np.float32, (n,)) for name, n in FIXED_PARTS.items()]))
add_for_chips = bit_adder(CHIPS)


def part_sizes(spaces: int, circles: int) -> dict[str, int]:
    """In the vector's order. The parts whose size depends on the board come last."""
    return FIXED_PARTS | {"circle_chip": circles, "circle_odds": circles, "own_space": spaces}


@compiled
def write_observation(game: State, rules: Tables, seat: int, viewer: int, vector: Array) -> None:
    """Write the position from `seat`'s side of the table, with the backs that `viewer` knows."""
    write_fixed_parts(game, rules, seat, viewer, vector)
    write_circles(game, rules, vector)
    vector[FIXED_SIZE + 2 * rules.circles + game.position[seat]] = 1


@compiled
def write_fixed_parts(game: State, rules: Tables, seat: int, viewer: int, vector: Array) -> None:
    """The rest of the vector is cleared."""
    for index in range(len(vector)):
        vector[index] = 0
    out = as_parts(vector)
    if game.phase <= Phase.FREE_FOR_ALL:
        out.phase[game.phase] = 1
    out.roll[0] = game.roll / HIGHEST_ROLL
    out.explosions[0] = game.explosions / rules.explosions
    out.race_open[0] = game.race_open
    out.seat[seat] = 1
    deductions = deduce(game, viewer)
    write_players(game, rules, seat, deductions, out)
    write_backs(game, viewer, deductions, out)
    per_circle = 1 / rules.circles
    for chip in range(CHIPS):
        circle = np.uint16(rules.circle_at[np.uint16(game.chip_space[chip])])
        out.chip_circle[chip] = np.float32(~game.taken >> chip & 1) * (circle + 1) * per_circle


@compiled
def write_players(
    game: State, rules: Tables, observer: int, deductions: Deductions, out: Parts
) -> None:
    playing = game.phase != Phase.OVER
    for place in range(rules.players):
        seat = observer + place - (rules.players if observer + place >= rules.players else 0)
        space, held = game.position[seat], game.held[seat]
        out.seated[place] = 1
        out.turn[place] = playing & (seat == game.turn)
        out.to_act[place] = playing & (seat == game.player)
        out.position[place] = (space + 1) / rules.spaces
        away = rules.penguin_distance[space] / rules.farthest_from_penguin
        out.penguin_distance[place] = min(away, 1.0)
        out.announced[place] = game.announced[seat]
        out.lost_to_penguin[place] = game.lost_to_penguin[seat]
        out.captor[place] = seat == game.captor
        out.declined_with[place] = game.declined_with[seat] / CHIPS
        out.chip_count[place] = count_bits(held) / CHIPS
        progress = expected_emblems(deductions, held) / max(rules.emblems_needed, 1)
        out.emblem_progress[place] = min(progress, 1.0)
        add_for_chips(out.chip_holder, held, (place + 1) / MAX_PLAYERS)


@compiled
def write_backs(game: State, viewer: int, deductions: Deductions, out: Parts) -> None:
    add_for_chips(out.back_revealed, game.revealed, 1.0)
    add_for_chips(out.back_known, known_backs(game, viewer), 1.0)
    add_for_chips(out.back_emblem, seen_emblems(game, viewer), 1.0)
    add_for_chips(out.emblem_odds, deductions.sure, 1.0)
    add_for_chips(out.emblem_odds, deductions.unsure & CLOWN_CHIPS, 0.5)
    add_for_chips(out.emblem_odds, deductions.unsure & COMMANDO_CHIPS, deductions.commando_odds)


@compiled
def write_circles(game: State, rules: Tables, vector: Array) -> None:
    out, taken, circles = as_parts(vector), game.taken, rules.circles
    for chip in range(CHIPS):
        on_board = np.float32(~taken >> chip & 1)
        circle = np.uint16(rules.circle_at[np.uint16(game.chip_space[chip])])
        vector[FIXED_SIZE + circle] = on_board
        vector[np.uint64(FIXED_SIZE + circles + circle)] = on_board * out.emblem_odds[chip]
