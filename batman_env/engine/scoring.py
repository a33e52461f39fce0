"""Points, winners and rewards."""

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits
from batman_env.engine.state import PENGUIN_POINTS, Outcome, Phase, State
from batman_env.engine.tables import Tables


@compiled
def points(game: State, seat: int) -> int:
    """1 a chip, 1 more an emblem, 5 for the captor."""
    held = game.held[seat]
    for_penguin = PENGUIN_POINTS if game.captor == seat else 0
    return count_bits(held) + count_bits(held & game.emblems) + for_penguin


@compiled
def win_share(game: State, rules: Tables, seat: int) -> float:
    """Once The Penguin is captured, the most points win, and a tie shares the win."""
    if game.outcome != Outcome.CAPTURED:
        return 0.0
    tied = 0
    for other in range(rules.players):
        if points(game, other) > points(game, seat):
            return 0.0
        tied += points(game, other) == points(game, seat)
    return 1.0 / tied


@compiled
def earned(game: State, rules: Tables, seat: int, pay_points: bool) -> float:
    """A seat's rewards so far. They are public, so emblems are paid only at the end."""
    if not pay_points:
        return win_share(game, rules, seat)
    if game.phase == Phase.OVER:
        return float(points(game, seat))
    return float(count_bits(game.held[seat]))
