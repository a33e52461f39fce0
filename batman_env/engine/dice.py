"""Chance: the deal and the dice.

Every draw is a hash of the game's key, a stream's number and a count (SplitMix64). The deal, each
seat's two dice and each seat's built-in agent have a stream of their own, so what one seat does
never changes another's dice.
"""

from typing import Annotated

import numpy as np

from batman_env.engine.knowledge import chips_in_play, deduce, known_backs
from batman_env.engine.state import (
    CHIPS,
    COMMANDO_CHIPS,
    COMMANDOS,
    MAX_PLAYERS,
    SIDES,
    Phase,
    State,
)
from batman_env.engine.tables import Tables, space_list
from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import Int64, Ints, count_bits, unsigned

# Add the seat to the first three.
MOVEMENT_DIE = 0
BATTLE_DIE = MAX_PLAYERS
AGENT = 2 * MAX_PLAYERS
DEAL = 3 * MAX_PLAYERS


class Dice:
    key: Int64
    drawn: Annotated[Ints, np.uint32, DEAL + 1]  # by stream


@compiled
def face_chance(tables: Tables, face: int) -> float:
    sides = 0
    for side in range(SIDES):
        sides += tables.battle_die[side] == face
    return sides / SIDES


@compiled
def reach_chance(tables: Tables, steps: int) -> float:
    """The chance that the Movement Die shows at least `steps`."""
    sides = 0
    for side in range(tables.movement_sides):
        sides += tables.movement_die[side] >= steps
    return sides / tables.movement_sides


@compiled
def roll_chance(tables: Tables, roll: int) -> float:
    sides = 0
    for side in range(tables.movement_sides):
        sides += tables.movement_die[side] == roll
    return sides / tables.movement_sides


@compiled
def chance_of(state: State, tables: Tables, outcome: int) -> float:
    """The chance that the die which is due shows this roll or face. 0 where no die is due."""
    if state.phase == Phase.ROLL:
        return roll_chance(tables, outcome)
    return face_chance(tables, outcome) if state.phase == Phase.BATTLE else 0.0


@compiled
def scramble(key: int, count: int) -> int:
    """The `count`-th number of the SplitMix64 sequence that starts at `key`."""
    bits = np.uint64(key) + np.uint64(count + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def below(bits: int, n: int) -> int:
    """Turn 64 random bits into a number from 0 to n - 1."""
    return (((bits >> 24) & 0xFFFFFFFFFF) * n) >> 40


@compiled
def reset_dice(dice: Dice, seed_key: int, game_number: int) -> None:
    dice.key = scramble(seed_key, game_number)
    for stream in range(len(dice.drawn)):
        dice.drawn[stream] = 0


@compiled
def draw(dice: Dice, stream: int) -> int:
    count = np.int64(dice.drawn[unsigned(stream)])
    dice.drawn[unsigned(stream)] += 1
    return scramble(dice.key, (stream << 32) + count)  # type: ignore[arg-type]


@compiled
def deal_chips(state: State, tables: Tables, dice: Dice) -> None:
    """Lay out the chips that are in play, and draw their backs."""
    if tables.fixed_deal:
        for chip in range(CHIPS):
            state.chip_space[chip] = tables.chip_space[chip]
    else:
        draw_circles(state, tables, dice)
    state.emblems = deal_backs(dice, tables.chips, 0, 0)


@compiled
def draw_circles(state: State, tables: Tables, dice: Dice) -> None:
    free, dealt = space_list().at, 0
    for circle in range(tables.circles):
        free[circle] = tables.circle_space[circle]
    for chip in range(CHIPS):
        if (tables.chips >> chip) & 1:
            pick = unsigned(dealt + below(draw(dice, DEAL), tables.circles - dealt))
            state.chip_space[chip] = free[pick]
            free[pick] = free[unsigned(dealt)]
            dealt += 1


@compiled
def deal_unknown_backs(state: State, viewer: int, dice: Dice) -> None:
    """Deal anew what the viewer cannot see. Every deal that fits the seen backs is as likely."""
    known, sure = known_backs(state, viewer), deduce(state, viewer).sure
    state.emblems = deal_backs(dice, chips_in_play(state), known, sure)


@compiled
def deal_backs(dice: Dice, chips: int, known: int, emblems: int) -> int:
    """Complete `emblems` to half the Commandos and a clown of each pair, outside the `known`."""
    commandos = chips & COMMANDO_CHIPS
    unseen = count_bits(commandos & ~known)
    for chip in range(COMMANDOS):
        if ((commandos & ~known) >> chip) & 1:
            left = (count_bits(commandos) >> 1) - count_bits(emblems & commandos)
            if below(draw(dice, DEAL), unseen) < left:
                emblems |= 1 << chip
            unseen -= 1
    for first_twin in range(COMMANDOS, CHIPS, 2):
        if (chips >> first_twin) & 1 and not (emblems >> first_twin) & 0b11:
            emblems |= 1 << (first_twin + (draw(dice, DEAL) & 1))
    return emblems
