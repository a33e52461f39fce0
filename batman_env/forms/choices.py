"""A form's actions: the game's own, or with `goals` those of `goals.py`. Both end in YES and NO."""

from typing import Any

import numpy as np

from batman_env.checks import is_whole
from batman_env.engine import actions
from batman_env.engine.actions import ILLEGAL
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.state import Array, Memory, State, as_state
from batman_env.engine.tables import Tables, as_tables
from batman_env.errors import IllegalActionError, brief
from batman_env.forms.goals import move_for_goal, write_goal_mask


@compiled
def write_mask(game: State, rules: Tables, goals: bool, seat: int, mask: Array) -> None:
    if goals:
        write_goal_mask(game, rules, seat, mask)
    else:
        actions.write_mask(game, rules, seat, mask)


@compiled
def move_for(game: State, rules: Tables, goals: bool, action: int) -> int:
    """The game's action, or ILLEGAL. Safe for any integer."""
    if goals:
        return move_for_goal(game, rules, action)
    return action if actions.is_legal(game, rules, action) else ILLEGAL


@compiled
def move_in_game(memory: Memory, tables: Memory, goals: bool, action: int) -> int:
    return move_for(as_state(memory), as_tables(tables), goals, action)


@compiled
def moves_in_rows(
    matches: Array, tables: Memory, goals: bool, rows: Array, chosen: Array, moves: Array
) -> None:
    for i in range(len(rows)):
        moves[i] = move_for(matches[rows[i]].game, as_tables(tables), goals, chosen[i])


@compiled
def mask_in_game(memory: Memory, tables: Memory, goals: bool, mask: Array) -> int:
    """Write the mask of the player to act, and return who that is."""
    game = as_state(memory)
    write_mask(game, as_tables(tables), goals, game.player, mask)
    return game.player


def is_action(action: Any, num_actions: int) -> bool:
    """Whether it is in the action space, legal or not."""
    return (type(action) is int or is_whole(action)) and 0 <= action < num_actions


def illegal_action(action: object, mask: np.ndarray, player: int) -> IllegalActionError:
    if not mask.any():
        return IllegalActionError(f"Action {brief(action)} cannot be played: the game is over.")
    no = len(mask) - 1
    why = "is illegal" if is_action(action, len(mask)) else f"is not a whole number from 0 to {no}"
    words = {no - 1: " (YES)", no: " (NO)"}
    legal = ", ".join(f"{each}{words.get(each, '')}" for each in mask.nonzero()[0].tolist())
    return IllegalActionError(
        f"Action {brief(action)} {why}. The legal actions of player {player} are {legal}."
    )


def whole_numbers(chosen: Any, count: int) -> np.ndarray:
    """Many games' actions as a new int64 array, which nobody can change between check and use."""
    try:
        array = np.asarray(chosen)
    except (ValueError, TypeError, OverflowError):
        array = np.empty(0, object)
    if array.dtype.kind not in "iu" or array.shape != (count,):
        found = f"{array.dtype} of shape {array.shape}" if array.size > 1 else brief(chosen)
        raise IllegalActionError(
            f"Expected one whole number for each of {count} games, not {found}."
        )
    if isinstance(chosen, list | tuple) and {bool, np.bool_} & set(map(type, chosen)):
        raise IllegalActionError(f"Expected whole numbers, not the booleans in {brief(chosen)}.")
    return array.astype(np.int64)
