"""The observation vector of `batman_v0`. Every number is between 0 and 1.

A part with four numbers lists the players from the observer on; the places of absent players are 0.
`docs/environment.md` describes each part.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np

from batman_env.engine.knowledge import (
    Deductions,
    deduce,
    expected_emblems,
    known_backs,
    seen_emblems,
)
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import (
    clear,
    count_bits,
    lowest_bit,
    record_reader,
    stack_record,
    unsigned,
)
from batman_env.engine.runtime.lanes import bit_writer, write_rotated
from batman_env.engine.runtime.records import Ints, record_dtype
from batman_env.engine.state import (
    ALL_CHIPS,
    CHIPS,
    CLOWN_CHIPS,
    COMMANDO_CHIPS,
    HIGHEST_ROLL,
    MAX_PLAYERS,
    NOBODY,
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
write_for_chips, add_for_chips = bit_writer(CHIPS), bit_writer(CHIPS, adds=True)


class BySeat:
    """Numbers that are worked out for every seat, and then listed from the observer on."""

    seated: Annotated[Ints, np.int32, MAX_PLAYERS]
    position: Annotated[Ints, np.int32, MAX_PLAYERS]
    away: Annotated[Ints, np.int32, MAX_PLAYERS]
    chips: Annotated[Ints, np.int32, MAX_PLAYERS]
    progress: Annotated[list[float], np.float32, MAX_PLAYERS]


spare_by_seat = stack_record(record_dtype(BySeat))


def part_sizes(spaces: int, circles: int) -> dict[str, int]:
    """In the vector's order. The parts whose size depends on the board come last."""
    return FIXED_PARTS | {"circle_chip": circles, "circle_odds": circles, "own_space": spaces}


@compiled
def write_observation(game: State, rules: Tables, seat: int, viewer: int, vector: Array) -> None:
    """Write the position from `seat`'s side of the table, with the backs that `viewer` knows."""
    write_table(game, rules, seat, viewer, vector)
    out, circles = as_parts(vector), rules.circles
    lying = ALL_CHIPS & ~game.taken
    while lying:
        chip, lying = unsigned(lowest_bit(lying)), lying & (lying - 1)
        circle = write_circle_of(game, rules, chip, out)
        vector[unsigned(FIXED_SIZE + circle)] = 1
        vector[unsigned(FIXED_SIZE + circles + circle)] = out.emblem_odds[chip]
    vector[unsigned(FIXED_SIZE + 2 * circles + game.position[seat])] = 1


@compiled
def write_fixed_parts(game: State, rules: Tables, seat: int, viewer: int, vector: Array) -> None:
    """The rest of the vector is cleared."""
    write_table(game, rules, seat, viewer, vector)
    lying = ALL_CHIPS & ~game.taken
    while lying:
        write_circle_of(game, rules, unsigned(lowest_bit(lying)), as_parts(vector))
        lying &= lying - 1


@compiled
def write_circle_of(game: State, rules: Tables, chip: int, out: Parts) -> int:
    circle = rules.circle_at[unsigned(game.chip_space[chip])]
    out.chip_circle[chip] = share(circle + 1, rules.circles)
    return circle


@compiled
def write_table(game: State, rules: Tables, seat: int, viewer: int, vector: Array) -> None:
    """Clear the vector, and write all the fixed parts but `chip_circle`."""
    clear(vector)
    out = as_parts(vector)
    if game.phase <= Phase.FREE_FOR_ALL:
        out.phase[game.phase] = 1
    out.roll[0] = share(game.roll, HIGHEST_ROLL)
    out.explosions[0] = share(game.explosions, rules.explosions)
    out.race_open[0] = game.race_open
    out.seat[seat] = 1
    deductions = deduce(game, viewer)
    write_players(game, rules, seat, deductions, out)
    write_backs(game, viewer, deductions, out)
    write_holders(game, rules, seat, out)


@compiled
def write_players(
    game: State, rules: Tables, observer: int, deductions: Deductions, out: Parts
) -> None:
    by_seat, seats = spare_by_seat(), rules.players
    per_emblem = 1 / max(rules.emblems_needed, 1)
    for seat in range(MAX_PLAYERS):
        space, held = game.position[seat], game.held[seat]
        away = rules.penguin_distance[unsigned(space)]
        by_seat.seated[seat], by_seat.position[seat] = 1, space + 1
        by_seat.away[seat] = min(away, rules.farthest_from_penguin)
        by_seat.chips[seat] = count_bits(held)
        by_seat.progress[seat] = min(expected_emblems(deductions, held) * per_emblem, 1.0)
    write_rotated(out.seated, by_seat.seated, 1, observer, seats)
    write_rotated(out.position, by_seat.position, rules.spaces, observer, seats)
    write_rotated(out.penguin_distance, by_seat.away, rules.farthest_from_penguin, observer, seats)
    write_rotated(out.announced, game.announced, 1, observer, seats)
    write_rotated(out.lost_to_penguin, game.lost_to_penguin, 1, observer, seats)
    write_rotated(out.declined_with, game.declined_with, CHIPS, observer, seats)
    write_rotated(out.chip_count, by_seat.chips, CHIPS, observer, seats)
    write_rotated(out.emblem_progress, by_seat.progress, 1, observer, seats)
    if game.phase != Phase.OVER:
        out.turn[place_of(game.turn, observer, seats)] = 1
        out.to_act[place_of(game.player, observer, seats)] = 1
    if game.captor != NOBODY:
        out.captor[place_of(game.captor, observer, seats)] = 1


@compiled
def write_holders(game: State, rules: Tables, observer: int, out: Parts) -> None:
    seats, held = rules.players, (game.held[0], game.held[1], game.held[2], game.held[3])
    write_for_chips(out.chip_holder, 0, 0.0)
    for seat in range(MAX_PLAYERS):
        holder = share(place_of(seat, observer, seats) + 1, MAX_PLAYERS)
        add_for_chips(out.chip_holder, held[seat], holder)


@compiled
def place_of(seat: int, observer: int, seats: int) -> int:
    return seat - observer + seats * (seat < observer)


@compiled
def share(part: int, whole: int) -> np.float32:
    return np.float32(part) / np.float32(whole)


@compiled
def write_backs(game: State, viewer: int, deductions: Deductions, out: Parts) -> None:
    write_for_chips(out.back_revealed, game.revealed, 1.0)
    write_for_chips(out.back_known, known_backs(game, viewer), 1.0)
    write_for_chips(out.back_emblem, seen_emblems(game, viewer), 1.0)
    write_for_chips(out.emblem_odds, deductions.sure, 1.0)
    add_for_chips(out.emblem_odds, deductions.unsure & CLOWN_CHIPS, 0.5)
    add_for_chips(out.emblem_odds, deductions.unsure & COMMANDO_CHIPS, deductions.commando_odds)
