"""What Python calls for `master`: for one view, for an arena's games, or for logged decisions.

A `brain` is a planner's arrays for one number of players: layers, tastes and priors.
"""

import math
from typing import TypeAlias

import numpy as np

from batman_env.agents.planning.action_values import spare_action_values, write_action_values
from batman_env.agents.planning.beliefs import believe
from batman_env.agents.planning.reading import Reading, read_events, spare_reading
from batman_env.agents.scripted.detective import choose_by_deduction
from batman_env.agents.value.layers import Layers
from batman_env.agents.value.outlook import spare_outlook
from batman_env.engine.actions import count_legal, nth_legal
from batman_env.engine.dice import below, scramble
from batman_env.engine.knowledge import SPECTATOR, look
from batman_env.engine.match import ACTION_EVENT, KIND_BITS, VALUE_BITS
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.state import CHIPS, Array, Memory, State, spare_state
from batman_env.engine.tables import Tables, as_tables

Brain: TypeAlias = tuple[Layers, Array, Array]

PATIENCE = 10  # rounds with no battle, after which it plays as `detective` does until there is one

JUDGEMENT = np.dtype(
    [(name, np.int64) for name in ("game", "event", "player", "action", "best")]
    + [("value", np.float64), ("best_value", np.float64)]
)


@compiled_apart
def think(
    tables: Memory, brain: Brain, states: Array, codes: Array, viewer: int, odds: Array, out: Array
) -> None:
    """For the one view in `states`: its beliefs and, unless `out` is empty, its action values."""
    rules, seen, reading, outlook = as_tables(tables), states[0], spare_reading(), spare_outlook()
    reading.events = 0
    read_events(reading, seen, rules, brain[1], codes, viewer)
    believe(reading, seen, rules, brain[2], viewer, outlook)
    for chip in range(CHIPS):
        odds[chip] = outlook.odds[chip]
    if len(out):
        write_action_values(seen, rules, brain[0], outlook, out)


@compiled_apart
def choose_actions(
    tables: Memory,
    brain: Brain,
    states: Array,
    rows: Array,
    codes: Array,
    lengths: Array,
    memory: Array,
    noise: float,
    key: int,
    actions: Array,
) -> None:
    """`memory` holds a reading for each game and seat. `noise` is for exploring, in training."""
    rules, outlook, values = as_tables(tables), spare_outlook(), spare_action_values().at[:]
    for i in range(len(states)):
        seen, row = states[i], rows[i]
        reading = memory[row, seen.player]
        read_events(reading, seen, rules, brain[1], codes[row, : lengths[row]], seen.player)
        if count_legal(seen, rules) == 1 or _is_stalled(reading, rules):
            actions[i] = choose_by_deduction(seen, rules, seen.turns)
        else:
            believe(reading, seen, rules, brain[2], seen.player, outlook)
            write_action_values(seen, rules, brain[0], outlook, values)
            actions[i] = _best_action(seen, rules, values, noise, scramble(key, i))


@compiled_apart
def judge(
    tables: Memory,
    brain: Brain,
    states: Array,
    codes: Array,
    lengths: Array,
    seats: Array,
    out: Array,
) -> int:
    """Judge each true choice of `seats`, or of all where that is negative. Returns their number."""
    rules, reading, seen = as_tables(tables), spare_reading(), spare_state()
    outlook, values, count = spare_outlook(), spare_action_values().at[:], 0
    for row in range(len(states)):
        reading.events = 0
        for event in range(lengths[row]):
            if codes[row, event] & KIND_BITS != ACTION_EVENT:
                continue
            read_events(reading, states[row], rules, brain[1], codes[row, :event], SPECTATOR)
            player = reading.game.player
            if seats[row] >= 0 and seats[row] != player:
                continue
            recall(reading, states[row], seen)
            if count_legal(seen, rules) > 1:
                believe(reading, seen, rules, brain[2], player, outlook)
                write_action_values(seen, rules, brain[0], outlook, values)
                judged, count = out[count], count + 1
                judged.game, judged.event, judged.player = row, event, player
                judged.action = codes[row, event] & VALUE_BITS
                judged.best = _best_action(seen, rules, values, 0.0, 0)
                judged.value, judged.best_value = values[judged.action], values[judged.best]
    return count


@compiled
def recall(reading: Reading, last: State, seen: State) -> None:
    """Fill `seen` with what the player to act knew, at the point that a reading has reached."""
    reading.game.emblems = last.emblems
    look(reading.game, reading.game.player, seen)


@compiled
def _is_stalled(reading: Reading, rules: Tables) -> bool:
    """Waiting can look a little better than acting, turn after turn, though nobody wins by it."""
    return reading.game.turns - reading.last_battle > PATIENCE * rules.players


@compiled
def _best_action(seen: State, rules: Tables, values: Array, noise: float, luck: int) -> int:
    """With noise, a draw from the softmax of the values at that temperature."""
    best, best_value = nth_legal(seen, rules, 0), -math.inf
    for n in range(count_legal(seen, rules)):
        action = nth_legal(seen, rules, n)
        value = values[action]
        if noise:
            uniform = (below(scramble(luck, n), 1 << 20) + 0.5) / (1 << 20)
            value -= noise * math.log(-math.log(uniform))
        if value > best_value:
            best, best_value = action, value
    return best
