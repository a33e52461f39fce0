"""Intervals and ratings, against SciPy, published formulas and simulation."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from batman_env import Rules
from batman_env.evaluation import evaluate
from batman_env.evaluation.ratings import fit_ratings
from batman_env.evaluation.statistics import AdjustedTally, Tally, mean_of


def test_the_interval_of_a_mean_loss_is_students_for_many_games():
    losses = np.random.default_rng(0).exponential(0.05, 500)
    expected = stats.ttest_1samp(losses, 0).confidence_interval()
    assert mean_of(losses).interval == pytest.approx(tuple(expected), rel=1e-3)


@pytest.mark.parametrize(("better", "worse", "same"), [(0, 0, 10), (7, 2, 21)])
def test_a_difference_has_bonett_and_prices_interval(better, worse, same):
    games = better + worse + same + 2
    up, down = (better + 1) / games, (worse + 1) / games
    margin = 1.96 * math.sqrt((up + down - (up - down) ** 2) / games)
    found = Tally.of(np.repeat([12, -12, 0], [better, worse, same])).difference()
    assert found.interval == pytest.approx((up - down - margin, up - down + margin), abs=1e-4)


@pytest.mark.parametrize(
    ("endings", "ties", "alike"),
    [
        ({}, (120, 0, 0), {"won": 60, "lost": 60}),
        ({}, (0, 120, 0), {"won": 40, "lost": 80}),
        ({}, (0, 0, 120), {"won": 30, "lost": 90}),
        ({"turn_limit": 120}, (0, 0, 0), {"penguin_wins": 120}),
    ],
)
def test_ratings_split_a_tie_and_give_the_turn_limit_to_nobody(endings, ties, alike):
    blank = evaluate("greedy", rules=Rules(4), games=1)
    usual = {"won": 20, "lost": 60, "penguin_wins": 20, "turn_limit": 0}

    def rating(more, ties):
        cell = replace(blank, endings=usual, ties=(0, 0, 0))
        changed = replace(
            cell, endings={k: n + more.get(k, 0) for k, n in usual.items()}, ties=ties
        )
        return fit_ratings([[cell, cell], [changed, cell]], 0, 0).ratings[1]

    assert rating(endings, ties) == pytest.approx(rating(alike, (0, 0, 0)), abs=1e-3)
    assert abs(rating(endings, ties) - rating({}, (0, 0, 0))) > 1


@pytest.mark.parametrize("games", [300, 1000, 3000, 10_000])
@pytest.mark.parametrize("estimate", [lambda rare: AdjustedTally.of(rare).estimate(), mean_of])
def test_intervals_cover_what_happens_in_one_game_of_a_thousand(games, estimate):
    held = 0
    for seen in range(40):
        low, high = estimate(np.repeat([0.8, 0.0], [seen, games - seen])).interval
        held += stats.binom.pmf(seen, games, 0.001) * (low <= 0.0008 <= high)
    assert held > 0.94


def test_games_that_are_played_alike_hardly_widen_a_common_difference():
    differences = np.r_[np.random.default_rng(0).normal(0, 0.1, 2000), np.zeros(2000)]
    expected = 1.96 * stats.sem(differences)
    assert AdjustedTally.of(differences).estimate().margin == pytest.approx(expected, rel=0.01)
