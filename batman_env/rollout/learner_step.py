"""The compiled side of a learner's step: check its actions before, and pay it after."""

from batman_env.engine.actions import ILLEGAL, passing_action
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.state import Array, Memory, Outcome, Phase
from batman_env.engine.tables import as_tables
from batman_env.forms.choices import move_for
from batman_env.forms.rewards import earned
from batman_env.rollout.autoplay import NO_MOVE


@compiled
def check_actions(
    matches: Array,
    tables: Memory,
    goals: bool,
    no: int,
    actions: Array,
    ignored: Array,
    moves: Array,
    illegal: Array,
) -> int:
    """Fill `moves`, in which an illegal action is a pass, and count the illegal ones.

    A game that ended before the learner's first decision takes `no`, and makes no move.
    """
    rules, count = as_tables(tables), 0
    for row in range(len(matches)):
        game = matches[row].game
        if ignored[row] or game.phase == Phase.OVER:
            moves[row], illegal[row] = NO_MOVE, not ignored[row] and actions[row] != no
        else:
            move = move_for(game, rules, goals, actions[row])
            illegal[row] = move == ILLEGAL
            moves[row] = passing_action(game, rules) if move == ILLEGAL else move
        count += illegal[row]
    return count


@compiled
def pay(
    matches: Array,
    tables: Memory,
    reward: int,
    seats: Array,
    paid: Array,
    ignored: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    for row in range(len(matches)):
        game = matches[row].game
        now = earned(game, as_tables(tables), seats[row], reward)
        rewards[row], paid[row] = now - paid[row], now
        ended = game.phase == Phase.OVER and not ignored[row]
        truncated[row] = ended and game.outcome == Outcome.TURN_LIMIT
        terminated[row] = ended and game.outcome != Outcome.TURN_LIMIT


@compiled
def open_accounts(
    matches: Array, tables: Memory, reward: int, seats: Array, paid: Array, rows: Array
) -> None:
    """What a game had earned when it was dealt is not paid, unless it is already over."""
    for row in rows:
        game = matches[row].game
        so_far = earned(game, as_tables(tables), seats[row], reward)
        paid[row] = 0.0 if game.phase == Phase.OVER else so_far


@compiled
def offer_no(matches: Array, rows: Array, masks: Array) -> None:
    """So that the mask of a game that is over is not empty."""
    for i, row in enumerate(rows):
        masks[i, -1] |= matches[row].game.phase == Phase.OVER
