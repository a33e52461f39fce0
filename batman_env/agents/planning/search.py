"""`search`: information-set Monte Carlo search.

Each simulation deals the unknown backs and the dice anew, tries one action, and lets detectives
play every seat for a few rounds. A game that is still open then gets a rough estimate, because the
dice of a whole game drown the difference between two moves. For the same reason all actions are
tried in the same sampled games, and sequential halving spends the budget on the best of them.
"""

import numpy as np

from batman_env.agents.protocols import BuiltInAgent
from batman_env.agents.scripted import (
    Style,
    choose_by_deduction,
    choose_in_match,
    points_decide_soon,
)
from batman_env.checks import whole_number
from batman_env.engine.actions import count_legal, nth_legal
from batman_env.engine.dice import deal_unknown_backs, reset_dice, scramble
from batman_env.engine.match import play, stack_match
from batman_env.engine.scoring import points, win_share
from batman_env.engine.state import MAX_SPACES, SIDES, Face, Phase, State, as_state
from batman_env.engine.tables import Tables, as_tables
from batman_env.game.access import memory_of
from batman_env.game.game import View
from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import Array, Memory, copy_record, count_bits, stack_record

DEFAULT_SIMULATIONS = 2000
MAX_SIMULATIONS = 1_000_000
ROUNDS = 2  # that a simulation plays, or more if points will soon decide at the turn limit
TRUST = 0.01  # another action must beat the detective's by this share of a win

# The estimate's constants are rough guesses from the default game.
TURNS_AN_EMBLEM = 4.5
TURNS_TO_THE_PENGUIN = 2.0  # from wherever the last emblem is found
LEAD = 8.0  # being so many turns ahead multiplies the odds of winning by e

candidates = stack_record(
    np.dtype([("action", np.int64, (MAX_SPACES,)), ("wins", np.float64, (MAX_SPACES,))])
)


class SearchAgent(BuiltInAgent):
    """`search`, with a budget of simulations for each decision."""

    def __init__(self, simulations: object, seed: int | None = None) -> None:
        self.simulations = whole_number("The budget of search", simulations, 1, MAX_SIMULATIONS)
        super().__init__(f"search:{self.simulations}", seed)

    @classmethod
    def from_name(cls, name: str, seed: int | None) -> "SearchAgent":
        """`search`, or `search:N` for N simulations a decision."""
        _, colon, budget = name.partition(":")
        if not colon:
            return cls(DEFAULT_SIMULATIONS, seed)
        return cls(int(budget) if budget.isdecimal() and len(budget) < 20 else budget, seed)

    def act(self, view: View) -> int:
        self._require_turn(view)
        tables = view.rules.tables
        return search(memory_of(view), tables, self.simulations, self._key, self._next_draw())


@compiled
def search(memory: Memory, table_bytes: Memory, budget: int, key: int, count: int) -> int:
    """The best action found in at most `budget` simulations. `memory` is a view's state."""
    seen, tables, bits = as_state(memory), as_tables(table_bytes), scramble(key, count)
    running = candidates()
    actions, wins = running.action, running.wins
    left = count_legal(seen, tables)
    for i in range(left):
        # The random start breaks ties.
        actions[i], wins[i] = nth_legal(seen, tables, i), (scramble(~bits, i) & 0xFFFF) * 1e-12
    _keep_best(actions, wins, left)
    left = min(left, budget)

    suggested, worlds = choose_by_deduction(seen, tables, bits), 0
    while left > 1 and budget >= left:
        rounds_left = int(np.ceil(np.log2(left)))
        for _ in range(max(budget // (rounds_left * left), 1)):
            for i in range(left):
                wins[i] += _simulate(seen, tables, actions[i], bits, worlds)
                wins[i] += TRUST * (actions[i] == suggested)
            worlds += 1
            budget -= left
        _keep_best(actions, wins, left)
        left = (left + 1) // 2
    return actions[0]


@compiled
def _simulate(seen: State, tables: Tables, action: int, bits: int, world: int) -> float:
    match = stack_match()
    state = match.state
    copy_record(state, seen)
    match.decisions = 0
    reset_dice(match.dice, bits, world)
    deal_unknown_backs(state, seen.player, match.dice)
    to_the_end = points_decide_soon(seen, tables)
    while True:
        play(match, tables, action)
        if state.phase == Phase.OVER:
            return win_share(state, tables, seen.player)
        if state.turns - seen.turns >= ROUNDS * tables.players and not to_the_end:
            return estimate(state, tables, seen.player)
        action = choose_in_match(Style.DETECTIVE.value, match, tables)


@compiled
def estimate(state: State, tables: Tables, seat: int) -> float:
    """The chance that the city lasts until a capture, times this seat's share of the race."""
    own, total, soonest = 0.0, 0.0, np.inf
    for other in range(tables.players):
        turns = _turns_to_go(state, tables, other)
        # Points count too, since a captor who is far behind loses.
        strength = np.exp(0.05 * points(state, other) - turns / LEAD)
        own, total = strength if other == seat else own, total + strength
        soonest = min(soonest, turns)
    umbrellas = 0
    for face in tables.battle_die:
        umbrellas += face == Face.UMBRELLA
    explosions_to_come = (0.7 * soonest * tables.players + 2) * umbrellas / SIDES
    to_spare = tables.explosions - state.explosions - explosions_to_come - 0.3
    return own / total / (1 + np.exp(-to_spare))


@compiled
def _turns_to_go(state: State, tables: Tables, seat: int) -> float:
    missing = tables.emblems_needed - count_bits(state.held[seat] & state.emblems)
    if missing > 0 and not state.race_open:
        return missing * TURNS_AN_EMBLEM + TURNS_TO_THE_PENGUIN
    steps = 0
    for side in range(tables.movement_sides):
        steps += tables.movement_die[side]
    return tables.penguin_distance[state.position[seat]] / (steps / tables.movement_sides)


@compiled
def _keep_best(actions: Array, wins: Array, count: int) -> None:
    """Sort the first `count` candidates, most wins first."""
    for i in range(1, count):
        while i > 0 and wins[i] > wins[i - 1]:
            wins[i], wins[i - 1] = wins[i - 1], wins[i]
            actions[i], actions[i - 1] = actions[i - 1], actions[i]
            i -= 1
