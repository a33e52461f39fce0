"""Information-set Monte Carlo search.

Each simulation deals the unknown backs and the dice anew, tries one action, and lets detectives
play every seat to the end. The dice hide small differences, so all actions are tried in the same
sampled games, and sequential halving spends the budget on those that are still in the running.
"""

import numpy as np

from batman_env.agents.compiled.styles import Style, choose_in_match
from batman_env.engine.actions import count_legal, nth_legal
from batman_env.engine.compiling import compiled
from batman_env.engine.dice import deal_unknown_backs, reset_dice, scramble
from batman_env.engine.intrinsics import copy_record, stack_record
from batman_env.engine.match import play, spare_match
from batman_env.engine.scoring import win_share
from batman_env.engine.state import MAX_SPACES, Array, Memory, Phase, State, as_state
from batman_env.engine.tables import Tables, as_tables

HORIZON = 400  # turns; a simulation that lasts longer counts as a loss

candidates = stack_record(
    np.dtype([("action", np.int64, (MAX_SPACES,)), ("wins", np.float64, (MAX_SPACES,))])
)


@compiled
def search(memory: Memory, tables: Memory, budget: int, key: int, count: int) -> int:
    """The best action found in at most `budget` simulations. `memory` is a view's state."""
    seen, rules, luck = as_state(memory), as_tables(tables), scramble(key, count)
    running = candidates()
    actions, wins = running.action, running.wins
    left = count_legal(seen, rules)
    for i in range(left):
        # The random start breaks ties.
        actions[i], wins[i] = nth_legal(seen, rules, i), (scramble(~luck, i) & 0xFFFF) * 1e-12
    keep_best(actions, wins, left)
    left = min(left, budget)

    worlds = 0
    while left > 1 and budget >= left:
        rounds_left = int(np.ceil(np.log2(left)))
        for _ in range(max(budget // (rounds_left * left), 1)):
            for i in range(left):
                wins[i] += simulate(seen, rules, actions[i], luck, worlds)
            worlds += 1
            budget -= left
        keep_best(actions, wins, left)
        left = (left + 1) // 2
    return actions[0]


@compiled
def simulate(seen: State, rules: Tables, action: int, luck: int, world: int) -> float:
    match = spare_match()
    game = match.game
    copy_record(game, seen)
    match.decisions = 0
    reset_dice(match.dice, luck, world)
    deal_unknown_backs(game, seen.player, match.dice)
    while True:
        play(match, rules, action)
        if game.phase == Phase.OVER or game.turns - seen.turns > HORIZON:
            return win_share(game, rules, seen.player)
        action = choose_in_match(Style.DETECTIVE.value, match, rules)


@compiled
def keep_best(actions: Array, wins: Array, count: int) -> None:
    """Sort the first `count` candidates, most wins first."""
    for i in range(1, count):
        while i > 0 and wins[i] > wins[i - 1]:
            wins[i], wins[i - 1] = wins[i - 1], wins[i]
            actions[i], actions[i - 1] = actions[i - 1], actions[i]
            i -= 1
