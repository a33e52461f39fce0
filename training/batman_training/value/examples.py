"""From logged games to examples: the facts of a position, and what its value should have been.

The target is the TD(λ) return with the luck of each die taken out. That leaves its mean as it is,
and removes most of its noise.
"""

from typing import Any

import numpy as np

from batman_env.agents.value.facts import count_facts, describe, first_listed
from batman_env.agents.value.layers import Layers
from batman_env.agents.value.logged_games import as_logged, luck_by_event
from batman_env.agents.value.lookahead import write_value
from batman_env.agents.value.network import ValueNetwork
from batman_env.agents.value.outlook import Outlook, look_on, spare_outlook
from batman_env.agents.value.replaying import backs_in_play, replay_event, rewind
from batman_env.agents.value.standings import count_points, spare_standings
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.scoring import win_share
from batman_env.engine.state import MAX_PLAYERS, Array, Memory, Phase, State, spare_state
from batman_env.engine.tables import Tables, as_tables
from batman_env.rollout.arena import Arena

# One position of a game. A game's last step is its end, which has a value but makes no example.
STEP = np.dtype(
    [
        ("first", np.int64),  # the seat that its facts list first
        ("is_end", np.bool_),
        ("value", np.float64, (MAX_PLAYERS,)),
        ("luck", np.float64, (MAX_PLAYERS,)),  # of the dice since the step before
    ],
    align=True,
)


def onlookers_examples(arena: Arena, value: ValueNetwork, trace: float) -> tuple[Array, Array]:
    """The facts and targets of every turn, for an onlooker who knows the backs in play."""
    rules, log = arena.rules, arena.logbook
    games = as_logged(arena.states, log.codes, log.lengths)
    steps, facts = blank_steps(int(log.lengths.sum()) // 2 + 8 * arena.size, rules.num_players)
    luck = luck_by_event(rules, *games, value)
    count = _write_steps(rules.tables, value.layers(rules.num_players), *games, luck, steps, facts)
    return to_examples(steps[:count], facts, rules.num_players, trace)


def blank_steps(most: int, players: int) -> tuple[Array, Array]:
    return np.zeros(most, STEP), np.empty((most, count_facts(players)), np.float32)


def to_examples(steps: Array, facts: Array, players: int, trace: float) -> tuple[Array, Array]:
    targets = np.empty((len(steps), players + 1), np.float32)
    _write_targets(steps, trace, targets)
    kept = np.flatnonzero(~steps["is_end"])
    return facts[kept], targets[kept]


@compiled_apart
def note_step(
    game: State, rules: Tables, layers: Layers, outlook: Outlook, step: Any, facts: Array
) -> None:
    step.is_end = game.phase == Phase.OVER
    if step.is_end:
        for seat in range(rules.players):
            step.value[seat] = win_share(game, rules, seat)
    else:
        standings = spare_standings()
        count_points(game, rules, outlook, standings)
        describe(game, rules, outlook, standings, facts)
        write_value(game, rules, layers, outlook, step.value)
        step.first = first_listed(game, rules, outlook)


@compiled_apart
def _write_steps(
    tables: Memory,
    layers: Layers,
    states: Array,
    codes: Array,
    lengths: Array,
    luck: Array,
    steps: Array,
    facts: Array,
) -> int:
    rules, game, outlook, count = as_tables(tables), spare_state(), spare_outlook(), 0
    for row in range(len(states)):
        rewind(states[row], rules, game)
        turns = -1
        for event in range(lengths[row] + 1):
            if game.turns != turns or game.phase in (Phase.FREE_FOR_ALL.value, Phase.OVER.value):
                turns = game.turns
                look_on(game, backs_in_play(game, rules), outlook)
                note_step(game, rules, layers, outlook, steps[count], facts[count])
                count += 1
            if event < lengths[row]:
                for seat in range(rules.players):
                    steps[count].luck[seat] += luck[row, event, seat]
                replay_event(game, rules, codes[row, event])
    return count


@compiled
def _write_targets(steps: Array, trace: float, targets: Array) -> None:
    """Goes backwards, and leaves in each step's value the return that the step before it needs."""
    players = targets.shape[1] - 1
    for index in range(len(steps) - 1, -1, -1):
        step = steps[index]
        if not step.is_end:
            later, nobody = steps[index + 1], 1.0
            for place in range(players):
                seat = (step.first + place) % players
                target = later.value[seat] - later.luck[seat]
                step.value[seat] += trace * (target - step.value[seat])
                targets[index, place] = target
                nobody -= target
            targets[index, players] = nobody
