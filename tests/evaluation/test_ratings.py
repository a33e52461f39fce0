"""Ratings from games that are drawn from known strengths, with a known part of them luck."""

from types import SimpleNamespace

import numpy as np
import pytest

from batman_env import Rules
from batman_env.evaluation import ratings, tournament
from batman_env.evaluation.ratings import ELO_SCALE, fit_mixed_ratings, fit_ratings
from batman_env.evaluation.statistics import AdjustedTally

USUAL, HOPELESS = ([1, 10, 13], 3), ([1, 400, 500], 0)  # the agents' strengths, and The Penguin's


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(ratings, "RESAMPLES", 300)


def play(seating, strengths, penguin, rng):
    """Each seat's share and luck. The luck holds most of a result, and some noise of its own."""
    weights = np.column_stack([np.take(strengths, seating), np.full(len(seating), penguin)])
    chances = weights / weights.sum(axis=1, keepdims=True)
    shares, noise = rng.multinomial(1, chances), rng.normal(0, 0.07, chances.shape)
    luck = 0.9 * (shares - chances) + noise - noise.mean(axis=1, keepdims=True)
    return shares[:, :-1].astype(float), luck[:, :-1]


def cross_table(truth, games, seed, adjust):
    rng = np.random.default_rng(seed)

    def cell(*seats):
        shares, luck = play(np.tile(seats, (games, 1)), *truth, rng)
        (won, lost), rest = shares.sum(axis=0), shares - luck
        endings = {"won": won, "lost": lost, "penguin_wins": games - won - lost, "turn_limit": 0}
        plain = SimpleNamespace(rules=SimpleNamespace(num_players=2), endings=endings, ties=[0] * 3)
        return plain, [AdjustedTally.of(each) for each in (*rest.T, rest.sum(axis=1))]

    rows = [zip(*(cell(lone, table) for table in range(3)), strict=True) for lone in range(3)]
    cells, tallies = zip(*rows, strict=True)
    return fit_ratings(cells, 0, seed, tallies if adjust else None)


def mixed_tables(truth, games, seed, adjust):
    rng = np.random.default_rng(seed)
    seating = rng.integers(3, size=(9 * games, 3))
    shares, luck = play(seating, *truth, rng)
    return fit_mixed_ratings(seating, shares, 0, seed, luck if adjust else None)


@pytest.mark.parametrize("adjust", [False, True])
@pytest.mark.parametrize(("truth", "games"), [(USUAL, 10), (USUAL, 30), (HOPELESS, 100)])
@pytest.mark.parametrize("fit", [cross_table, mixed_tables])
def test_intervals_cover_with_few_games_and_with_a_hopeless_agent(fit, truth, games, adjust):
    fits = [fit(truth, games, seed, adjust) for seed in range(80)]
    rating = ELO_SCALE * np.log(truth[0][2])
    assert np.mean([low <= rating <= high for low, high in (e.intervals[2] for e in fits)]) >= 0.9
    assert np.mean([each.apart[0, 2] for each in fits]) > 0.95


@pytest.mark.parametrize("fit", [cross_table, mixed_tables])
def test_the_adjustment_tells_close_agents_apart_but_not_equal_ones(fit):
    def apart(strengths, adjust):
        return np.mean([fit((strengths, 3), 60, seed, adjust).apart[1, 2] for seed in range(40)])

    assert apart([1, 10, 13], False) < 0.7 < 0.9 < apart([1, 10, 13], True)
    assert apart([1, 10, 10], True) <= 0.1


@pytest.mark.parametrize("adjust", [False, True])
def test_at_mixed_tables_agents_that_never_win_are_rated_and_are_level(adjust):
    fit = mixed_tables(([0, 0, 5], 1), 30, 0, adjust)
    assert np.abs(fit.intervals).max() < 3000
    assert [each.level_with for each in fit.named("abc")] in (
        [(), ("b",), ("a",)],
        [(), ("a",), ("b",)],
    )
    assert not mixed_tables(([0, 0, 0], 1), 3, 0, adjust).apart.any()


def test_adjusted_ratings_stay_near_the_plain_ones_where_random_hardly_ever_wins():
    rules = Rules(2, battle_die=(4, 2, 0))
    result = tournament(["detective"], rules, 400, adjust_luck=True, workers=1)
    plain, adjusted = result.ratings[0], result.adjusted_ratings[0]
    assert adjusted.interval == pytest.approx(plain.interval, rel=0.2)
    assert adjusted.agent == "detective" and not adjusted.level_with
