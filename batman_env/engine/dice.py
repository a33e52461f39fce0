"""Chance: the deal and the dice.

Every draw is a hash of the game's key, a stream's number and a count (SplitMix64). The deal, each
seat's two dice and each seat's built-in agent have a stream of their own, so what one seat does
never changes another's dice.
"""

from typing import Annotated

import numpy as np

from batman_env.engine.knowledge import deduce, known_backs
from batman_env.engine.state import (
    CHIPS,
    COMMANDO_CHIPS,
    COMMANDO_EMBLEMS,
    COMMANDOS,
    HIGHEST_ROLL,
    LOWEST_ROLL,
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
def chance_of(state: State, tables: Tables, outcome: int) -> float:
    """The chance that the die which is due shows this roll or face. 0 where no die is due."""
    if state.phase == Phase.ROLL:
        return (LOWEST_ROLL <= outcome <= HIGHEST_ROLL) / SIDES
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
    """Lay the chips on circles drawn at random, and draw their backs."""
    free = space_list().at
    for circle in range(tables.circles):
        free[circle] = tables.circle_space[circle]
    for chip in range(CHIPS):
        pick = chip + below(draw(dice, DEAL), tables.circles - chip)
        state.chip_space[chip] = free[pick]
        free[pick] = free[chip]
    state.emblems = deal_backs(dice, 0, 0)


@compiled
def deal_unknown_backs(state: State, viewer: int, dice: Dice) -> None:
    """Deal anew what the viewer cannot see. Every deal that fits the seen backs is as likely."""
    state.emblems = deal_backs(dice, known_backs(state, viewer), deduce(state, viewer).sure)


@compiled
def deal_backs(dice: Dice, known: int, emblems: int) -> int:
    """Complete `emblems` to five Commandos and a clown of each pair, outside the `known` chips."""
    unseen = COMMANDOS - count_bits(known & COMMANDO_CHIPS)
    for chip in range(COMMANDOS):
        if not (known >> chip) & 1:
            left = COMMANDO_EMBLEMS - count_bits(emblems & COMMANDO_CHIPS)
            if below(draw(dice, DEAL), unseen) < left:
                emblems |= 1 << chip
            unseen -= 1
    for first_twin in range(COMMANDOS, CHIPS, 2):
        if not (emblems >> first_twin) & 0b11:
            emblems |= 1 << (first_twin + (draw(dice, DEAL) & 1))
    return emblems
