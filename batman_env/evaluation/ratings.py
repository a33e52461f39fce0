"""Ratings from a cross-table, by Luce's choice model.

Each seat wins in proportion to its agent's strength. The Penguin sits at every table with a
strength of his own, and takes the games that nobody wins. Those are then lost by everyone: dropping
them, or calling them draws, would reward an agent for blowing up the city when it is behind.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from batman_env.evaluation.results import Evaluation
from batman_env.evaluation.statistics import AdjustedTally

RESAMPLES = 1000
ELO_SCALE = 400 / math.log(10)  # 400 points more: ten times the strength
TOLERANCE = 1e-7
MAX_ROUNDS = 10_000
FEWEST_WINS = 1e-3

# The ways for a game to end. The lone agent wins alone, or ties with 1, 2 or 3 others; the table
# wins; nobody wins. Half an imagined game for each side keeps a winless agent's rating finite.
LONE_SHARE = np.array([1, 1 / 2, 1 / 3, 1 / 4, 0, 0])
TABLE_SHARE = np.array([0, 1 / 2, 2 / 3, 3 / 4, 1, 0])
WINS = np.stack([LONE_SHARE, TABLE_SHARE, 1 - LONE_SHARE - TABLE_SHARE], axis=1)  # nobody's last
IMAGINED = np.array([0.5, 0, 0, 0, 0.5, 0.5])


class Fit(NamedTuple):
    ratings: np.ndarray  # by agent
    intervals: np.ndarray  # by agent: low, high
    apart: np.ndarray  # by pair of agents: whether their ratings can be told apart


def fit_ratings(cells: Sequence[Sequence[Evaluation]], zero: int, seed: int) -> Fit:
    """`cells[i][j]` is agent `i` alone against a table of agent `j`. Agent `zero` is rated 0."""
    others = cells[0][0].rules.num_players - 1
    counts = np.array([[_endings(cell) for cell in row] for row in cells]) + IMAGINED

    # Rubin's bootstrap weighs each game at random; equal games' weights add up to a gamma variable.
    weights = np.random.default_rng(seed).gamma(counts, size=(RESAMPLES, *counts.shape))
    weights *= counts.sum(-1, keepdims=True) / weights.sum(-1, keepdims=True)
    return _fit_with_resamples(counts @ WINS, weights @ WINS, others, zero)


def fit_adjusted_ratings(
    cells: Sequence[Sequence[Sequence[AdjustedTally]]], others: int, zero: int, seed: int
) -> Fit:
    """Each cell tallies the lone agent's share, its table's and their sum, with the luck out."""
    facts = [[[(t.games, t.mean, t.variance_of_mean) for t in c] for c in row] for row in cells]
    games, means, variances = np.moveaxis(np.array(facts), -1, 0)
    lone, table, both = np.moveaxis(variances, -1, 0)
    covariance = (both - lone - table) / 2

    # Means of many games are normal, so the resamples are drawn, with the cell's own covariance.
    first, second = np.random.default_rng(seed).normal(size=(2, RESAMPLES, *lone.shape))
    of_lone = first * np.sqrt(lone)
    of_table = of_lone * covariance / lone + second * np.sqrt(table - covariance**2 / lone)
    errors = np.stack([of_lone, of_table, of_lone + of_table], axis=-1)

    def wins(shares: np.ndarray) -> np.ndarray:
        return games * (shares * [1, 1, -1] + [0, 0, 1]) + IMAGINED @ WINS

    return _fit_with_resamples(wins(means), wins(means + errors), others, zero)


def _fit_with_resamples(wins: np.ndarray, resamples: np.ndarray, others: int, zero: int) -> Fit:
    ratings, resampled = _fit(wins[None], others, zero)[0], _fit(resamples, others, zero)
    intervals = np.quantile(resampled, [0.025, 0.975], axis=0).T
    return Fit(ratings, intervals, _told_apart(ratings, resampled))


def _endings(cell: Evaluation) -> list[int]:
    ended = cell.endings
    return [ended["won"], *cell.ties, ended["lost"], ended["penguin_wins"] + ended["turn_limit"]]


def _fit(counts: np.ndarray, others: int, zero: int) -> np.ndarray:
    """Maximum likelihood by Zermelo's iteration. Axes: resample, lone agent, table, winner."""
    games = counts.sum(-1)
    # With the luck taken out, a hopeless agent's wins can add up to less than nothing.
    wins = np.maximum(counts[..., 0].sum(2) + counts[..., 1].sum(1), FEWEST_WINS)
    penguin_wins = np.maximum(counts[..., 2].sum((1, 2)), FEWEST_WINS)[:, None]
    strength = wins / penguin_wins  # in units of The Penguin's
    for _ in range(MAX_ROUNDS):
        at_table = 1 + strength[:, :, None] + others * strength[:, None, :]
        weight = games / at_table
        penguin = penguin_wins / weight.sum((1, 2))[:, None]
        before, strength = strength, wins / (weight.sum(2) + others * weight.sum(1)) / penguin
        if np.abs(np.log(strength / before)).max() < TOLERANCE:
            break
    return ELO_SCALE * np.log(strength / strength[:, [zero]])


def _told_apart(ratings: np.ndarray, resampled: np.ndarray) -> np.ndarray:
    """One threshold for all pairs, so that the chance of any false gap is 5%, however many play."""
    gaps = ratings[:, None] - ratings
    errors = resampled[:, :, None] - resampled[:, None, :] - gaps
    spread = errors.std(axis=0) + np.eye(len(ratings))  # The diagonal has no spread to divide by.
    threshold = np.quantile(np.abs(errors / spread).max(axis=(1, 2)), 0.95)
    return np.abs(gaps) > threshold * spread
