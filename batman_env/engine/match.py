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
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import record_reader, stack_record
from batman_env.engine.runtime.records import Int64, record_dtype
from batman_env.engine.state import LOWEST_ROLL, NOBODY, SIDES, STATE, Memory, Phase, State
from batman_env.engine.tables import Tables
from batman_env.engine.turns import battle, roll_movement_die, set_up

ROLL_EVENT = 1 << 14
ACTION_EVENT = 2 << 14
BATTLE_EVENT = 3 << 14
KIND_BITS = 3 << 14
PLAYER_SHIFT = 12
VALUE_BITS = (1 << PLAYER_SHIFT) - 1
EVENT_WIDTH = 16
EVENT_BITS = (1 << EVENT_WIDTH) - 1


class Match:
    game: Annotated[State, STATE]  # It comes first, so a match's bytes can be read as a state.
    dice: Annotated[Dice, record_dtype(Dice)]
    decisions: Int64


MATCH = record_dtype(Match)

as_match: Callable[[Memory], Match] = record_reader(MATCH)
spare_match: Callable[[], Match] = stack_record(MATCH)


@compiled_apart
def deal(match: Match, rules: Tables, seed_key: int, number: int, first_player: int) -> int:
    """Start game `number` of a seed. The first player is drawn if it is NOBODY."""
    reset_dice(match.dice, seed_key, number)
    match.decisions = 0
    deal_chips(match.game, rules, match.dice)
    drawn = below(draw(match.dice, DEAL), rules.players)
    match.game.first_player = drawn if first_player == NOBODY else first_player
    set_up(match.game, rules)
    return roll_due_dice(match, rules)


@compiled
def play(match: Match, rules: Tables, action: int) -> int:
    """Carry out a legal action, and roll what dice follow it."""
    return act(match, rules, action) | roll_due_dice(match, rules) << EVENT_WIDTH


@compiled
def act(match: Match, rules: Tables, action: int) -> int:
    event = ACTION_EVENT | match.game.player << PLAYER_SHIFT | action
    match.decisions += 1
    decide(match.game, rules, action)
    return event


@compiled
def roll_due_dice(match: Match, rules: Tables) -> int:
    battled = roll_battle_die(match, rules)
    return battled | roll_for_move(match, rules) << (EVENT_WIDTH if battled else 0)


@compiled
def roll_battle_die(match: Match, rules: Tables) -> int:
    """Its event, or 0 if it is not due."""
    game, player = match.game, match.game.player
    if game.phase != Phase.BATTLE:
        return 0
    face = rules.battle_die[below(draw(match.dice, BATTLE_DIE + player), SIDES)]
    battle(game, rules, face)
    return BATTLE_EVENT | player << PLAYER_SHIFT | face


@compiled
def roll_for_move(match: Match, rules: Tables) -> int:
    """Its event, or 0 if it is not due."""
    game, player = match.game, match.game.player
    if game.phase != Phase.ROLL:
        return 0
    roll = LOWEST_ROLL + below(draw(match.dice, MOVEMENT_DIE + player), SIDES)
    roll_movement_die(game, rules, roll)
    return ROLL_EVENT | player << PLAYER_SHIFT | roll


@compiled
def apply_event(match: Match, rules: Tables, value: int) -> None:
    """Take the next step from outside: a roll, a face or a legal action, whichever is due.

    A die given this way uses up its draw, so a game resumed with its own seed keeps its luck.
    """
    game = match.game
    if game.phase == Phase.ROLL:
        draw(match.dice, MOVEMENT_DIE + game.player)
        roll_movement_die(game, rules, value)
    elif game.phase == Phase.BATTLE:
        draw(match.dice, BATTLE_DIE + game.player)
        battle(game, rules, value)
    else:
        match.decisions += 1
        decide(game, rules, value)
