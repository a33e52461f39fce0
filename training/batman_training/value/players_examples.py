"""Examples for a planner: the positions after its own decisions, as it saw them."""

import numpy as np

from batman_env.agents.planning.beliefs import believe
from batman_env.agents.planning.deciding import Brain, recall
from batman_env.agents.planning.planner import Planner
from batman_env.agents.planning.reading import read_events, spare_reading
from batman_env.agents.value.logged_games import as_logged, luck_by_event
from batman_env.agents.value.lookahead import (
    EMBLEM,
    chip_at_stake,
    end_battle,
    look_ahead,
    spare_values,
)
from batman_env.agents.value.outlook import spare_outlook
from batman_env.engine.actions import decide
from batman_env.engine.match import ACTION_EVENT, BATTLE_EVENT, PLAYER_SHIFT, VALUE_BITS
from batman_env.engine.runtime.compiling import compiled_apart
from batman_env.engine.state import NO_CHIP, Array, Face, Memory, Phase, spare_state
from batman_env.engine.tables import as_tables
from batman_env.rollout.arena import Arena
from batman_training.value.examples import blank_steps, note_step, to_examples


def players_examples(
    arena: Arena, agent: int, planner: Planner, trace: float
) -> tuple[Array, Array]:
    """The facts and targets for each seat of the arena's agent with that index.

    The planner's own value takes the luck out of its battles, and the shipped value out of all
    other dice. A rival's backs stay in, since the planner does not see them.
    """
    rules, log = arena.rules, arena.logbook
    games = as_logged(arena.states, log.codes, log.lengths)
    luck = luck_by_event(rules, *games, with_backs=False)
    steps, facts = blank_steps(int(log.lengths.sum()) // 2 + 16 * arena.size, rules.num_players)
    seats, brain = np.argwhere(arena.seating == agent), planner.brain(rules.num_players)
    count = _write_steps(rules.tables, brain, *games, luck, seats.copy(), steps, facts)
    return to_examples(steps[:count], facts, rules.num_players, trace)


@compiled_apart
def _write_steps(
    tables: Memory,
    brain: Brain,
    states: Array,
    codes: Array,
    lengths: Array,
    luck: Array,
    seats: Array,
    steps: Array,
    facts: Array,
) -> int:
    rules, reading, seen = as_tables(tables), spare_reading(), spare_state()
    (layers, tastes, priors), outlook, values, count = brain, spare_outlook(), spare_values(), 0
    for index in range(len(seats)):
        row, me = seats[index]
        last, reading.events = states[row], 0
        for event in range(lengths[row]):
            action = codes[row, event] & VALUE_BITS
            kind = (codes[row, event] - action) ^ me << PLAYER_SHIFT  # a plain kind if it is mine
            for seat in range(rules.players * (kind != BATTLE_EVENT)):
                steps[count].luck[seat] += luck[row, event, seat]
            if kind != ACTION_EVENT:
                continue
            read_events(reading, last, rules, tastes, codes[row, :event], me)
            if reading.game.phase == Phase.ANNOUNCE:
                continue
            recall(reading, last, seen)
            believe(reading, seen, rules, priors, me, outlook)
            decide(seen, rules, action)
            if seen.phase == Phase.BATTLE:
                look_ahead(seen, rules, layers, outlook, values, False)
                ending, chip = codes[row, event + 1] & VALUE_BITS, chip_at_stake(seen, rules)
                if ending == Face.BAT and chip != NO_CHIP and last.emblems >> chip & 1:
                    ending = EMBLEM
                for seat in range(rules.players):
                    steps[count].luck[seat] += values.after[ending, seat] - values.mean[seat]
                end_battle(seen, rules, outlook, ending)
            if seen.phase != Phase.OVER:
                note_step(seen, rules, layers, outlook, steps[count], facts[count])
                count += 1
        note_step(last, rules, layers, outlook, steps[count], facts[count])
        count += 1
    return count
