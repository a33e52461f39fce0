"""What a learner is paid.

A step's reward is the change in what its seat has `earned`. The dense reward adds a `move_reward`
for the seat that acts.
"""

from enum import IntEnum

from batman_env.engine import scoring
from batman_env.engine.actions import count_legal, is_legal
from batman_env.engine.scoring import win_share
from batman_env.engine.state import NO_CHIP, Phase, State, as_state
from batman_env.engine.tables import Tables, as_tables
from batman_env.engine.turns import chip_on, may_battle_penguin
from batman_env.forms import v2
from batman_env.jit.compiling import compiled, compiled_apart, compiled_with_gil
from batman_env.jit.intrinsics import Memory, count_bits


class Reward(IntEnum):
    WIN = 0
    POINTS = 1
    PROGRESS = 2
    DENSE = 3


# The weights of the dense reward.
DENSE_WIN = 2.0
FIRST_BATTLE = 1.0
SHORTFALL = 0.5


# The weights of `progress`.
EMBLEMS = 2.0  # for all those needed to announce
ANNOUNCING = 0.5
NEARNESS = 1.0  # for the way from the farthest space to The Penguin, once he may be battled
WIN = 5.0
ROUND = 0.4  # the cost of a turn of each player. Without it, a wasted move hardly shows.


@compiled_apart
def move_reward(state: State, tables: Tables, move: int) -> float:
    """What `batman_v2` pays for a legal move, before any die is rolled or any rival answers.

    A move costs what its merit falls short of 1. A charge for time would instead be mostly noise
    when a rival ends the game. A learner that still plays at random needs something to aim for as
    well, so the first battle for each chip pays its merit. Nothing else is above 0, so no loop of
    moves pays. It reads only what the player knows.
    """
    if state.phase != Phase.MOVE:
        return -SHORTFALL if move == tables.no and count_legal(state, tables) > 1 else 0.0
    if count_legal(state, tables) == 1:  # A single-agent learner is not even asked.
        return 0.0
    chip = chip_on(state, tables, move)
    merit = v2.merit(tables, v2.aim_of(state, tables, state.player), move, chip)
    is_first = chip != NO_CHIP and not state.battled[state.player] >> chip & 1
    return SHORTFALL * (merit - 1) + (FIRST_BATTLE * merit if is_first else 0.0)


@compiled_with_gil
def move_reward_in_game(memory: Memory, table_bytes: Memory, move: int) -> float:
    """`move_reward`, or 0 for an illegal move."""
    state, tables = as_state(memory), as_tables(table_bytes)
    return move_reward(state, tables, move) if is_legal(state, tables, move) else 0.0


@compiled
def progress(state: State, tables: Tables, seat: int) -> float:
    """`batman_v1`'s reward: how far a seat has come on the way to the win, less the time.

    A loop of moves earns only the cost of its turns. It reads the seat's own backs and public
    facts, so it tells the seat no secret.
    """
    emblems = count_bits(state.held[seat] & state.emblems)
    total = EMBLEMS * min(emblems / max(tables.emblems_needed, 1), 1.0)
    if may_battle_penguin(state, seat):
        away = tables.penguin_distance[state.position[seat]] / tables.farthest_from_penguin
        total += ANNOUNCING + NEARNESS * (1 - min(away, 1.0))
    return total + WIN * win_share(state, tables, seat) - ROUND * state.turns / tables.players


@compiled
def earned(state: State, tables: Tables, seat: int, reward: int) -> float:
    """The sum of a seat's rewards so far, without its `move_reward`s."""
    if reward == Reward.DENSE:
        return DENSE_WIN * win_share(state, tables, seat)
    if reward == Reward.PROGRESS:
        return progress(state, tables, seat)
    return scoring.earned(state, tables, seat, reward == Reward.POINTS)


@compiled_with_gil
def earned_by_seat(memory: Memory, table_bytes: Memory, reward: int) -> tuple[float, ...]:
    """What each of four seats has earned. The numbers of absent seats mean nothing."""
    state, tables = as_state(memory), as_tables(table_bytes)
    return (
        earned(state, tables, 0, reward),
        earned(state, tables, 1, reward),
        earned(state, tables, 2, reward),
        earned(state, tables, 3, reward),
    )
