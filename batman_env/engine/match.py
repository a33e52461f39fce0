"""A match is a game with its dice: it runs from one decision to the next.

An event fits 16 bits: its kind, the player and a value. One decision leads to at most a battle and
a roll, so `play` returns all that happened in one integer, the first event in the lowest bits.
"""

from collections.abc import Callable
from typing import Annotated

from batman_env.engine.actions import decide
from batman_env.engine.dice import (
    BATTLE_DIE,
    DEAL,
    MOVEMENT_DIE,
    Dice,
    below,
    deal_chips,
    draw,
    reset_dice,
)
from batman_env.engine.state import NOBODY, SIDES, STATE, Phase, State
from batman_env.engine.tables import Tables
from batman_env.engine.turns import battle, roll_movement_die, set_up
from batman_env.jit.compiling import compiled, compiled_apart
from batman_env.jit.intrinsics import (
    Int64,
    Memory,
    copy_record,
    record_dtype,
    record_reader,
    stack_record,
    unsigned,
)

ROLL_EVENT = 1 << 14
ACTION_EVENT = 2 << 14
BATTLE_EVENT = 3 << 14
KIND_BITS = 3 << 14
PLAYER_SHIFT = 12
VALUE_BITS = (1 << PLAYER_SHIFT) - 1
EVENT_WIDTH = 16
EVENT_BITS = (1 << EVENT_WIDTH) - 1


class Match:
    state: Annotated[State, STATE]  # It comes first, so a match's bytes can be read as a state.
    dice: Annotated[Dice, record_dtype(Dice)]
    decisions: Int64


MATCH = record_dtype(Match)

as_match: Callable[[Memory], Match] = record_reader(MATCH)
stack_match: Callable[[], Match] = stack_record(MATCH)


@compiled_apart
def deal(match: Match, tables: Tables, seed_key: int, number: int, first_player: int) -> int:
    """Start game `number` of a seed. The first player is drawn if it is NOBODY."""
    reset_dice(match.dice, seed_key, number)
    match.decisions = 0
    deal_chips(match.state, tables, match.dice)
    drawn = below(draw(match.dice, DEAL), tables.players)
    match.state.first_player = drawn if first_player == NOBODY else first_player
    set_up(match.state, tables)
    return roll_due_dice(match, tables)


@compiled
def play(match: Match, tables: Tables, action: int) -> int:
    """Carry out a legal action, and roll what dice follow it."""
    return act(match, tables, action) | roll_due_dice(match, tables) << EVENT_WIDTH


@compiled
def act(match: Match, tables: Tables, action: int) -> int:
    event = ACTION_EVENT | match.state.player << PLAYER_SHIFT | action
    match.decisions += 1
    decide(match.state, tables, action)
    return event


@compiled
def roll_due_dice(match: Match, tables: Tables) -> int:
    battled = roll_battle_die(match, tables)
    return battled | roll_for_move(match, tables) << (EVENT_WIDTH if battled else 0)


@compiled
def roll_battle_die(match: Match, tables: Tables) -> int:
    """Its event, or 0 if it is not due."""
    state, player = match.state, match.state.player
    if state.phase != Phase.BATTLE:
        return 0
    face = tables.battle_die[below(draw(match.dice, BATTLE_DIE + player), SIDES)]
    battle(state, tables, face)
    return BATTLE_EVENT | player << PLAYER_SHIFT | face


@compiled
def roll_for_move(match: Match, tables: Tables) -> int:
    """Its event, or 0 if it is not due."""
    state, player = match.state, match.state.player
    if state.phase != Phase.ROLL:
        return 0
    side = below(draw(match.dice, MOVEMENT_DIE + player), tables.movement_sides)
    roll = tables.movement_die[unsigned(side)]
    roll_movement_die(state, tables, roll)
    return ROLL_EVENT | player << PLAYER_SHIFT | roll


@compiled
def rewind(last: State, tables: Tables, state: State) -> None:
    """Make `state` the deal from which `last` was reached."""
    copy_record(state, last)
    set_up(state, tables)


@compiled_apart
def replay_event(state: State, tables: Tables, code: int) -> None:
    """Take the step that is due, a roll, a battle or a legal action, with the event's value."""
    value = code & VALUE_BITS
    if state.phase == Phase.ROLL:
        roll_movement_die(state, tables, value)
    elif state.phase == Phase.BATTLE:
        battle(state, tables, value)
    else:
        decide(state, tables, value)


@compiled
def skip_step(match: Match) -> None:
    """Count a step that will be replayed, so a game resumed with its own seed keeps its dice."""
    state = match.state
    if state.phase == Phase.ROLL:
        draw(match.dice, MOVEMENT_DIE + state.player)
    elif state.phase == Phase.BATTLE:
        draw(match.dice, BATTLE_DIE + state.player)
    else:
        match.decisions += 1
