"""What a learner is paid. A step's reward is the change in what its seat has `earned`."""

from enum import IntEnum

from batman_env.engine import scoring
from batman_env.engine.runtime.compiling import compiled, compiled_with_gil
from batman_env.engine.state import Memory, State, as_state
from batman_env.engine.tables import Tables, as_tables
from batman_env.forms.progress import progress


class Reward(IntEnum):
    WIN = 0
    POINTS = 1
    PROGRESS = 2


@compiled
def earned(game: State, rules: Tables, seat: int, reward: int) -> float:
    if reward == Reward.PROGRESS:
        return progress(game, rules, seat)
    return scoring.earned(game, rules, seat, reward == Reward.POINTS)


@compiled_with_gil
def earned_by_seat(memory: Memory, tables: Memory, reward: int) -> tuple[float, ...]:
    """Four numbers. Those of absent seats mean nothing."""
    game, rules = as_state(memory), as_tables(tables)
    return (
        earned(game, rules, 0, reward),
        earned(game, rules, 1, reward),
        earned(game, rules, 2, reward),
        earned(game, rules, 3, reward),
    )
