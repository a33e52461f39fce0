"""The luck of each die: the value of what came up, less the mean value of what could have.

This is the chance term of AIVAT (Burch, Schmid, Moravčík, Morrill and Bowling, 2018). Its mean is 0
for any value at all, so long as the values of a die's outcomes are fixed before it is rolled. A
back is chance at the moment when its chip is taken, unless some seat sees the backs on the board.
"""

from typing import Any

from batman_env.agents.scripted.detective import choose_by_deduction
from batman_env.agents.value.layers import Layers
from batman_env.agents.value.lookahead import (
    EMBLEM,
    chip_at_stake,
    look_ahead,
    spare_values,
)
from batman_env.agents.value.outlook import Outlook, look_on, spare_outlook
from batman_env.agents.value.replaying import backs_in_play, replay_event, rewind
from batman_env.engine.actions import decide
from batman_env.engine.match import VALUE_BITS
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import copy_record
from batman_env.engine.state import (
    HIGHEST_ROLL,
    LOWEST_ROLL,
    NO_CHIP,
    SIDES,
    Array,
    Face,
    Memory,
    Phase,
    State,
    spare_state,
)
from batman_env.engine.tables import Tables, as_tables
from batman_env.engine.turns import roll_movement_die

NO_REPLY = -1


@compiled_apart
def write_luck(
    tables: Memory,
    layers: Layers,
    states: Array,
    codes: Array,
    lengths: Array,
    with_backs: bool,
    luck: Array,
) -> None:
    """Add to `luck`, games by events by seats. Given one column for the events, it gets the sum."""
    rules, game = as_tables(tables), spare_state()
    outlook, values = spare_outlook(), spare_values()
    for row in range(len(states)):
        rewind(states[row], rules, game)
        backs, known, reply = game.emblems, -1, NO_REPLY
        for event in range(lengths[row]):
            if known != backs_in_play(game, rules):
                known = backs_in_play(game, rules)
                game.emblems = backs & known  # So no value can depend on a back that is to come.
                look_on(game, known, outlook)
            came, out = codes[row, event] & VALUE_BITS, luck[row, min(event, luck.shape[1] - 1)]
            if game.phase == Phase.ROLL:
                reply = _add_luck_of_roll(game, rules, layers, outlook, came, values, out)
            elif game.phase == Phase.BATTLE:
                if reply == NO_REPLY:
                    look_ahead(game, rules, layers, outlook, values, False)
                chip = chip_at_stake(game, rules)
                emblem = came == Face.BAT and chip != NO_CHIP and backs >> chip & 1 == 1
                _add_luck_of_battle(rules, values, EMBLEM if emblem else came, with_backs, out)
            elif game.phase != Phase.MOVE or came != reply:
                reply = NO_REPLY
            replay_event(game, rules, codes[row, event])


@compiled
def _add_luck_of_roll(
    game: State, rules: Tables, layers: Layers, outlook: Outlook, came: int, kept: Any, luck: Array
) -> int:
    """A roll is worth what `detective`'s reply to it is worth.

    Returns the reply to the roll that came, and leaves its values in `kept` for the battle.
    """
    later, values = spare_state(), spare_values()
    valued = expected = NO_REPLY
    had_chip = False
    for roll in range(LOWEST_ROLL, HIGHEST_ROLL + 1):
        copy_record(later, game)
        roll_movement_die(later, rules, roll)
        reply = choose_by_deduction(later, rules, game.turns)
        if reply != valued:
            valued = reply
            decide(later, rules, reply)
            for_chip = chip_at_stake(later, rules) != NO_CHIP
            look_ahead(later, rules, layers, outlook, values, had_chip and for_chip)
            had_chip = for_chip
        for seat in range(rules.players):
            luck[seat] += ((roll == came) - 1 / SIDES) * values.mean[seat]
        if roll == came:
            expected = reply
            copy_record(kept, values)
    return expected


@compiled
def _add_luck_of_battle(
    rules: Tables, values: Any, ending: int, with_backs: bool, luck: Array
) -> None:
    """Without backs, a won chip is worth the mean over its back."""
    blank, emblem = values.chance[Face.BAT.value], values.chance[EMBLEM]
    for seat in range(rules.players):
        after = values.after[ending, seat]
        if not with_backs and blank > 0 and emblem > 0 and ending in (Face.BAT.value, EMBLEM):
            after = blank * values.after[Face.BAT.value, seat] + emblem * values.after[EMBLEM, seat]
            after /= blank + emblem
        luck[seat] += after - values.mean[seat]
