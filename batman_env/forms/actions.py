"""A form's actions, and the checks on what a learner hands in.

The actions are the game's own, one for each space, or goals: one for each circle, and one for The
Penguin. Both kinds end in YES and NO. A goal is played as the legal move that ends nearest to it.
Nothing here reads a back, but for the player's own right to announce.
"""

from typing import Any

import numpy as np

from batman_env.checks import is_whole
from batman_env.engine import actions
from batman_env.engine.actions import ILLEGAL, is_legal, may_say_no, may_say_yes, passing_action
from batman_env.engine.moves import NO_SPACE, can_reach, next_move
from batman_env.engine.state import CHIPS, MAX_SPACES, NO_CHIP, Phase, State, as_state
from batman_env.engine.tables import NO_WAY, Tables, as_tables, distance
from batman_env.engine.turns import chip_on, may_battle_penguin
from batman_env.errors import IllegalActionError, brief
from batman_env.jit.compiling import compiled, compiled_apart
from batman_env.jit.intrinsics import Array, Memory, stack_record

PENGUIN, YES, NO = 0, 1, 2  # the goals that follow the circles

stack_mask = stack_record(np.dtype([("at", np.int8, (MAX_SPACES + NO + 1,))]))


@compiled
def _may_head_for_chip(state: State, tables: Tables, chip: int) -> bool:
    """Whether the chip is still on the board, and some way leads there."""
    steps = distance(tables, state.position[state.player], state.chip_space[chip])
    return ((state.taken >> chip) & 1 == 0) & (steps != NO_WAY)


@compiled
def _may_head_for_penguin(state: State, tables: Tables) -> bool:
    """Once he may be battled; or when no chip is left to head for, so that some goal is legal."""
    if may_battle_penguin(state, state.player):
        return True
    for chip in range(CHIPS):  # noqa: SIM110 - compiled code has no `all`
        if _may_head_for_chip(state, tables, chip):
            return False
    return True


@compiled_apart
def write_goal_mask(state: State, tables: Tables, seat: int, mask: Array) -> None:
    for goal in range(len(mask)):
        mask[goal] = 0
    if seat != state.player:
        return
    if state.phase == Phase.MOVE:
        for chip in range(CHIPS):
            if _may_head_for_chip(state, tables, chip):
                mask[tables.circle_at[state.chip_space[chip]]] = 1
        mask[tables.circles + PENGUIN] = _may_head_for_penguin(state, tables)
    mask[tables.circles + YES] = may_say_yes(state, tables)
    mask[tables.circles + NO] = may_say_no(state)


@compiled_apart
def move_for_goal(state: State, tables: Tables, goal: int) -> int:
    """The game's action, or ILLEGAL. Safe for any integer."""
    if goal == tables.circles + YES or goal == tables.circles + NO:
        answer = tables.yes if goal == tables.circles + YES else tables.no
        return answer if is_legal(state, tables, answer) else ILLEGAL
    if state.phase != Phase.MOVE or not 0 <= goal <= tables.circles + PENGUIN:
        return ILLEGAL
    if goal == tables.circles + PENGUIN:
        return (
            _head_for(state, tables, NO_SPACE) if _may_head_for_penguin(state, tables) else ILLEGAL
        )
    circle = tables.circle_space[goal]
    chip = chip_on(state, tables, circle)
    if chip == NO_CHIP or not _may_head_for_chip(state, tables, chip):
        return ILLEGAL
    return circle if can_reach(state, circle) else _head_for(state, tables, circle)


@compiled
def _head_for(state: State, tables: Tables, target: int) -> int:
    """The legal space nearest to `target`, or for NO_SPACE to a Battle Space.

    Of two that are as near, one without a chip comes first, and then the lower number.
    """
    best, best_rank = NO_SPACE, 2 * NO_WAY + 2
    space = next_move(state, tables, NO_SPACE)
    while space != NO_SPACE:
        steps = (
            tables.penguin_distance[space]
            if target == NO_SPACE
            else distance(tables, space, target)
        )
        rank = 2 * steps + (chip_on(state, tables, space) != NO_CHIP)
        if rank < best_rank:
            best, best_rank = space, rank
        space = next_move(state, tables, space)
    return best


# Either kind of action, as `goals` says.


@compiled
def write_mask(state: State, tables: Tables, goals: bool, seat: int, mask: Array) -> None:
    if goals:
        write_goal_mask(state, tables, seat, mask)
    else:
        actions.write_mask(state, tables, seat, mask)


@compiled
def move_for(state: State, tables: Tables, goals: bool, action: int) -> int:
    """The game's action, or ILLEGAL. Safe for any integer."""
    if goals:
        return move_for_goal(state, tables, action)
    return action if actions.is_legal(state, tables, action) else ILLEGAL


@compiled
def move_in_game(memory: Memory, table_bytes: Memory, goals: bool, action: int) -> int:
    return move_for(as_state(memory), as_tables(table_bytes), goals, action)


@compiled
def moves_in_rows(
    matches: Array, table_bytes: Memory, goals: bool, rows: Array, chosen: Array, moves: Array
) -> None:
    for i in range(len(rows)):
        moves[i] = move_for(matches[rows[i]].state, as_tables(table_bytes), goals, chosen[i])


@compiled
def mask_in_game(memory: Memory, table_bytes: Memory, goals: bool, mask: Array) -> int:
    """Write the mask of the player to act, and return who that is."""
    state = as_state(memory)
    write_mask(state, as_tables(table_bytes), goals, state.player, mask)
    return state.player


# What is played in place of an illegal action: a pass or, with `nearest`, the nearest legal action.


@compiled_apart
def substitute(state: State, tables: Tables, goals: bool, nearest: bool, action: int) -> int:
    """The game's action in place of an illegal one. Safe for any integer."""
    yes = tables.circles + YES if goals else tables.yes
    if not (nearest and 0 <= action < yes + 2):
        return passing_action(state, tables)
    mask = stack_mask().at[: yes + 2]
    write_mask(state, tables, goals, state.player, mask)
    legal = _nearest_legal(tables, goals, mask, state.position[state.player], action)
    return move_for(state, tables, goals, legal)


@compiled
def _nearest_legal(tables: Tables, goals: bool, mask: Array, here: int, action: int) -> int:
    """Of two that are as near, staying put comes first, and then the lower number.

    YES or NO in place of a move names the player's own space. Goals cannot stay put, so then the
    goal that is nearest to the player is played.
    """
    yes, no = len(mask) - 2, len(mask) - 1
    if mask[no]:
        return yes if action < yes and mask[yes] else no
    target = _space_of(tables, goals, action) if action < yes else here
    best, best_rank = 0, 2 * NO_WAY + 2
    for other in range(yes):
        if not mask[other]:
            continue
        space = _space_of(tables, goals, other)
        if min(space, target) == NO_SPACE:
            steps = tables.penguin_distance[max(space, target)]
        else:
            steps = distance(tables, space, target)
        rank = 2 * steps + (space != here)
        if rank < best_rank:
            best, best_rank = other, rank
    return best


@compiled
def _space_of(tables: Tables, goals: bool, action: int) -> int:
    """The space that an action names, or NO_SPACE for The Penguin."""
    if not goals:
        return action
    return NO_SPACE if action == tables.circles + PENGUIN else tables.circle_space[action]


@compiled
def substitute_in_game(
    memory: Memory, table_bytes: Memory, goals: bool, nearest: bool, action: int
) -> int:
    return substitute(as_state(memory), as_tables(table_bytes), goals, nearest, action)


@compiled
def make_legal(
    table_bytes: Memory, goals: bool, nearest: bool, masks: Array, here: Array, chosen: Array
) -> None:
    """Replace the illegal ones of `chosen`, for an agent that has masks and no states."""
    for i in range(len(chosen)):
        if not masks[i, chosen[i]]:
            action = chosen[i] if nearest else masks.shape[1] - 1
            chosen[i] = _nearest_legal(as_tables(table_bytes), goals, masks[i], here[i], action)


# Checks on the actions that come from Python.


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
