"""The pieces, and one game's state as a fixed-size record.

A set of chips is an integer whose bit `n` is chip `n`. For sets of spaces, see `bitsets.py`.
"""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from batman_env.engine.runtime.intrinsics import record_reader, stack_record

MAX_PLAYERS = 4
MAX_SPACES = 1024
WORDS = MAX_SPACES // 64

CHIPS = 22
COMMANDOS = 10
COMMANDO_EMBLEMS = 5
EMBLEMS = 11
ALL_CHIPS = (1 << CHIPS) - 1
COMMANDO_CHIPS = (1 << COMMANDOS) - 1
CLOWN_CHIPS = ALL_CHIPS ^ COMMANDO_CHIPS

LOWEST_ROLL = 2
HIGHEST_ROLL = 7
PENGUIN_POINTS = 5
NOBODY = -1
NO_CHIP = -1


class Phase(IntEnum):
    """What the game waits for: a die in ROLL and BATTLE, else a player's decision."""

    ANNOUNCE = 0
    MOVE = 1
    FREE_FOR_ALL = 2
    ROLL = 3
    BATTLE = 4
    OVER = 5


class Face(IntEnum):
    BAT = 0
    CATWOMAN = 1
    UMBRELLA = 2


class Outcome(IntEnum):
    """How a game ended, as a batch reports it."""

    NONE = 0
    CAPTURED = 1
    PENGUIN_WINS = 2
    TURN_LIMIT = 3


STATE = np.dtype(
    [
        ("phase", np.int8),
        ("player", np.int64),  # who is to act or to roll
        ("turn", np.int64),  # whose turn it is: in a free-for-all, the loser's
        ("first_player", np.int8),
        ("roll", np.int8),  # 0 unless a move is due
        ("outcome", np.int8),
        ("captor", np.int8),
        ("race_open", np.bool_),
        ("explosions", np.int32),
        ("turns", np.int32),  # how many have ended
        ("emblems", np.int64),  # the secret: which chips have an emblem
        ("revealed", np.int64),  # the chips shown by announcing
        ("taken", np.int64),
        ("held", np.int64, (MAX_PLAYERS,)),
        ("announced", np.int8, (MAX_PLAYERS,)),
        ("lost_to_penguin", np.int8, (MAX_PLAYERS,)),  # from a Battle Space
        ("declined_with", np.int8, (MAX_PLAYERS,)),  # chips held at the last NO to announcing
        ("position", np.int16, (MAX_PLAYERS,)),
        ("chip_space", np.int16, (CHIPS,)),  # where each was dealt
        ("reachable", np.int64, (WORDS,)),  # where the move that is due may end
    ],
    align=True,
)

# Compiled code sees records and arrays whose fields mypy cannot follow.
State: TypeAlias = Any
Array: TypeAlias = Any
Memory: TypeAlias = Any

as_state = record_reader(STATE)
spare_state = stack_record(STATE)
