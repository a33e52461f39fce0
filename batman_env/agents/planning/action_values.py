"""What each legal action is worth to the player who is to act, by one move of look-ahead."""

import math

import numpy as np

from batman_env.agents.value.layers import Layers
from batman_env.agents.value.lookahead import chip_at_stake, look_ahead, spare_values
from batman_env.agents.value.outlook import Outlook
from batman_env.engine.actions import count_legal, decide, nth_legal
from batman_env.engine.knowledge import twins
from batman_env.engine.moves import NO_SPACE, next_move
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import copy_record, stack_record
from batman_env.engine.state import (
    HIGHEST_ROLL,
    LOWEST_ROLL,
    MAX_SPACES,
    NO_CHIP,
    SIDES,
    Array,
    Phase,
    State,
    spare_state,
)
from batman_env.engine.tables import Tables
from batman_env.engine.turns import roll_movement_die

spare_action_values = stack_record(np.dtype([("at", np.float64, (MAX_SPACES + 2,))]))


@compiled_apart
def write_action_values(
    seen: State, rules: Tables, layers: Layers, outlook: Outlook, out: Array
) -> None:
    """By action: the player's expected share of the win. Illegal actions are left as they are."""
    if seen.phase != Phase.ANNOUNCE:
        _value_actions(seen, rules, layers, outlook, out)
        return
    later = spare_state()
    for n in range(count_legal(seen, rules)):
        answer = nth_legal(seen, rules, n)
        copy_record(later, seen)
        decide(later, rules, answer)
        out[answer] = _value_before_roll(later, rules, layers, outlook)


@compiled_apart
def _value_actions(
    seen: State, rules: Tables, layers: Layers, outlook: Outlook, out: Array
) -> None:
    later, values, for_plain_chips = spare_state(), spare_values(), spare_values()
    # Losing a battle is worth the same for every chip, unless going for it gives a back away.
    telling, losses_known = twins(seen.held[seen.player] & ~seen.revealed), False
    for n in range(count_legal(seen, rules)):
        action = nth_legal(seen, rules, n)
        copy_record(later, seen)
        decide(later, rules, action)
        chip = chip_at_stake(later, rules)
        plain = chip != NO_CHIP and not telling >> chip & 1
        result = for_plain_chips if plain else values
        look_ahead(later, rules, layers, outlook, result, plain and losses_known)
        losses_known |= plain
        out[action] = result.mean[seen.player]


@compiled
def _value_before_roll(game: State, rules: Tables, layers: Layers, outlook: Outlook) -> float:
    """The mean over the rolls of the best move. The highest roll allows every move there is."""
    by_space, mean = spare_action_values().at[:], 0.0
    for roll in range(HIGHEST_ROLL, LOWEST_ROLL - 1, -1):
        roll_movement_die(game, rules, roll)
        if roll == HIGHEST_ROLL:
            _value_actions(game, rules, layers, outlook, by_space)
        best, space = -math.inf, next_move(game, rules, NO_SPACE)
        while space != NO_SPACE:
            best, space = max(best, by_space[space]), next_move(game, rules, space)
        mean += best / SIDES
    return mean
