"""Intervals and ratings, against SciPy, published formulas and simulation."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from batman_env import Rules
from batman_env.evaluation import evaluate
from batman_env.evaluation.ratings import fit_adjusted_ratings, fit_ratings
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


def test_an_adjusted_ratings_interval_is_as_wide_as_repeats_spread():
    """What one side wins the other loses, so the two shares of a cell err in opposite ways."""
    rng, covariance = np.random.default_rng(0), [[0.04, -0.038], [-0.038, 0.04]]

    def cell(games):
        ours, theirs = rng.multivariate_normal([0.48, 0.48], covariance, games).T
        return [AdjustedTally.of(each) for each in (ours, theirs, ours + theirs)]

    # With as many games in every cell, an error in the covariance would cancel out.
    fits = [
        fit_adjusted_ratings(
            [[cell(10), cell(300)], [cell(300), cell(10)]], others=1, zero=0, seed=seed
        )
        for seed in range(40)
    ]
    width = np.mean([np.ptp(fit.intervals[1]) for fit in fits])
    assert width == pytest.approx(2 * 1.96 * np.std([fit.ratings[1] for fit in fits]), rel=0.35)
