import numpy as np
import pytest
from scipy import stats

from batman_env import Rules
from batman_env.evaluation import evaluate
from batman_env.evaluation.statistics import Tally, share_of


def test_without_ties_the_interval_is_close_to_wilsons():
    wilson = stats.binomtest(270, 1000).proportion_ci(method="wilson")
    assert share_of(270, 1000).interval == pytest.approx(tuple(wilson), abs=1e-4)


def test_shared_wins_vary_less_than_coin_tosses():
    win_units = np.array([6] * 900 + [12] * 50 + [0] * 50)
    expected = 1.96 * stats.sem(win_units / 12)
    assert Tally.of(win_units).rate().margin == pytest.approx(expected, rel=0.03)
    assert expected < share_of(500, 1000).margin / 3


@pytest.mark.parametrize("win_units", [0, 6, 12])
def test_a_few_equal_results_do_not_look_sure(win_units):
    estimate = Tally.of(np.full(5, win_units)).rate()
    assert 0 <= estimate.interval[0] <= estimate.value <= estimate.interval[1] <= 1
    assert estimate.margin > 0.2


@pytest.mark.heavy
def test_95_percent_of_small_evaluations_hold_the_value_of_a_large_one():
    match = {"agent": "greedy", "against": "greedy", "rules": Rules(3), "baseline": "detective"}
    large = evaluate(**match, games=100_000, seed=10_000)
    small = [evaluate(**match, games=144, seed=seed) for seed in range(600)]
    for figure in ("wins", "difference"):
        truth = getattr(large, figure).value
        intervals = [getattr(each, figure).interval for each in small]
        assert 0.925 < np.mean([low <= truth <= high for low, high in intervals]) < 0.975, figure
