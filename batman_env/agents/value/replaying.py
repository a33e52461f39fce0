"""Playing a logged game again in compiled code, event by event."""

from batman_env.engine.actions import decide
from batman_env.engine.match import VALUE_BITS
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import copy_record
from batman_env.engine.state import ALL_CHIPS, Phase, Sight, State
from batman_env.engine.tables import Tables
from batman_env.engine.turns import battle, roll_movement_die, set_up


@compiled
def rewind(last: State, rules: Tables, game: State) -> None:
    """Make `game` the deal from which `last` was reached."""
    copy_record(game, last)
    set_up(game, rules)


@compiled_apart
def replay_event(game: State, rules: Tables, code: int) -> None:
    value = code & VALUE_BITS
    if game.phase == Phase.ROLL:
        roll_movement_die(game, rules, value)
    elif game.phase == Phase.BATTLE:
        battle(game, rules, value)
    else:
        decide(game, rules, value)


@compiled
def backs_in_play(game: State, rules: Tables) -> int:
    """The chips whose backs some seat has seen. Any other back cannot have touched the game."""
    for seat in range(rules.players):
        if game.sight[seat] == Sight.ALL:
            return ALL_CHIPS
    return game.taken
