"""Points, winners and rewards."""

from batman_env.engine.state import PENGUIN_POINTS, Outcome, Phase, State
from batman_env.engine.tables import Tables
from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import count_bits


@compiled
def points(state: State, seat: int) -> int:
    """1 a chip, 1 more an emblem, 5 for the captor."""
    held = state.held[seat]
    for_penguin = PENGUIN_POINTS if state.captor == seat else 0
    return count_bits(held) + count_bits(held & state.emblems) + for_penguin


@compiled
def has_winners(state: State, tables: Tables) -> bool:
    at_limit = state.outcome == Outcome.TURN_LIMIT
    return state.outcome == Outcome.CAPTURED or (at_limit and tables.points_at_limit)


@compiled
def is_truncated(state: State, tables: Tables) -> bool:
    """The turn limit cuts a game off, unless points decide there: that is a true end."""
    return state.outcome == Outcome.TURN_LIMIT and not tables.points_at_limit


@compiled
def win_share(state: State, tables: Tables, seat: int) -> float:
    """Where a game has winners, the most points win, and a tie shares the win."""
    if not has_winners(state, tables):
        return 0.0
    tied = 0
    for other in range(tables.players):
        if points(state, other) > points(state, seat):
            return 0.0
        tied += points(state, other) == points(state, seat)
    return 1.0 / tied


@compiled
def earned(state: State, tables: Tables, seat: int, pay_points: bool) -> float:
    """A seat's rewards so far. They are public, so emblems are paid only at the end."""
    if not pay_points:
        return win_share(state, tables, seat)
    if state.phase == Phase.OVER:
        return float(points(state, seat))
    return float(count_bits(state.held[seat]))
