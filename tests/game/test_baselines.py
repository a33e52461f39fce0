"""The baselines' scores against a separate simulation of the rules, of 20,000 games a row."""

import numpy as np
import pytest

from batman_env import Outcome, Rules, load_agent
from batman_env.rollout.arena import Arena

GAMES = 20_000

# One seat, the others, players: that seat's win rate, The Penguin's, and turns a game.
EXPECTED = {
    ("random", "random", 2): (0.243, 0.514, 234),
    ("random", "random", 3): (0.207, 0.391, 182),
    ("random", "random", 4): (0.134, 0.461, 202),
    ("greedy", "random", 2): (0.697, 0.301, 54),
    ("greedy", "random", 3): (0.790, 0.165, 51),
    ("greedy", "random", 4): (0.730, 0.213, 64),
    ("greedy", "greedy", 2): (0.271, 0.458, 38),
    ("greedy", "greedy", 3): (0.243, 0.271, 29),
    ("greedy", "greedy", 4): (0.158, 0.365, 32),
}


def play(agent, others, rules, games=GAMES):
    """By game: the agent's share of the win, the outcome, and the turns begun."""
    arena = Arena(games, rules, [load_agent(others), load_agent(agent)], seed=0)
    rows = np.arange(games)
    seats = rows % rules.num_players
    arena.deal(rows, rows, np.arange(rules.num_players) == seats[:, None])
    arena.advance(rows)
    outcomes = arena.states["outcome"]
    return arena.earned(seats), outcomes, arena.states["turns"] + (outcomes != Outcome.TURN_LIMIT)


def within_error(sample, expected, rounding):
    """3.3 standard errors of a difference between two samples: 27 figures are compared."""
    return abs(sample.mean() - expected) <= 3.3 * sample.std() * np.sqrt(2 / GAMES) + rounding


@pytest.mark.parametrize(("agent", "others", "players"), EXPECTED)
def test_the_baselines_score_as_in_a_separate_simulation(agent, others, players):
    wins, outcomes, turns = play(agent, others, Rules(players))
    win_rate, penguin_wins, turns_a_game = EXPECTED[agent, others, players]
    assert within_error(wins, win_rate, 0.0005)
    assert within_error(outcomes == Outcome.PENGUIN_WINS, penguin_wins, 0.0005)
    assert within_error(turns, turns_a_game, 0.5)
    assert (outcomes == Outcome.TURN_LIMIT).mean() < 0.001
