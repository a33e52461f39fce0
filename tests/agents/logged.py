"""Logged games for the tests of the value and of `master`."""

import numpy as np

from batman_env import load_agent
from batman_env.game.access import event_codes, state_of
from batman_env.rollout.arena import Arena


def play(rules, agents, games, seed=0, sees=None):
    """An arena whose games are over. The agents sit in the order given."""
    arena = Arena(games, rules, list(map(load_agent, agents)), seed, keep_history=True, sees=sees)
    rows = np.arange(games)
    arena.deal(rows, rows, np.arange(rules.num_players) % len(agents))
    arena.advance(rows)
    return arena


def logs_of(arena):
    return arena.rules, arena.states, arena.logbook.codes, arena.logbook.lengths


def log_of(game):
    codes = np.array([event_codes(game)], np.uint16)
    return game.rules, state_of(game), codes, np.array([codes.size])
