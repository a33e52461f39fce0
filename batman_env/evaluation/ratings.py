"""Ratings by Luce's choice model, from a cross-table or from games at mixed tables.

Each seat wins in proportion to its agent's strength. The Penguin sits at every table with a
strength of his own, and takes the games that nobody wins. Those are then lost by everyone: dropping
them, or calling them draws, would reward an agent for blowing up the city when it is behind.

A rating is the logarithm of a strength, so it hangs on the few wins of a weak agent. The luck
adjustment's noise can exceed those wins, and therefore a side that seldom wins is counted plainly.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from batman_env.evaluation.results import Evaluation, Rating
from batman_env.evaluation.statistics import AdjustedTally

RESAMPLES = 1000
ELO_SCALE = 400 / math.log(10)  # 400 points more: ten times the strength
TOLERANCE = 1e-4  # The step after one so short is far shorter.
MAX_ROUNDS = 50

# The ways for a game to end. The lone agent wins alone, or ties with 1, 2 or 3 others; the table
# wins; nobody wins.
LONE_SHARE = np.array([1, 1 / 2, 1 / 3, 1 / 4, 0, 0])
TABLE_SHARE = np.array([0, 1 / 2, 2 / 3, 3 / 4, 1, 0])
WINS = np.stack([LONE_SHARE, TABLE_SHARE, 1 - LONE_SHARE - TABLE_SHARE], axis=1)  # nobody's last
WON, LOST, NOBODY_WON = 0, 4, 5

PRIOR_DEVIATION = 4  # of a strength's logarithm. At mixed tables it keeps the ratings finite.
GAIN = 2  # how many times smaller an adjusted share's variance must be, to be used
FEWEST_GAMES = 20  # of a cell. Fewer do not show that variance well enough.
SELDOM = 0.05  # a seat's chance to win


class Fit(NamedTuple):
    ratings: np.ndarray  # by agent
    intervals: np.ndarray  # by agent: low, high
    apart: np.ndarray  # by pair of agents: whether their ratings can be told apart

    def named(self, names: Sequence[str]) -> tuple[Rating, ...]:
        """The best first."""
        order = sorted(range(len(names)), key=lambda index: -self.ratings[index])
        return tuple(
            Rating(
                names[i],
                float(self.ratings[i]),
                (float(self.intervals[i, 0]), float(self.intervals[i, 1])),
                tuple(names[j] for j in order if j != i and not self.apart[i, j]),
            )
            for i in order
        )


def _summarise(log_strengths: np.ndarray, zero: int) -> Fit:
    """The first row is the fit, and the others are its resamples."""
    ratings = ELO_SCALE * (log_strengths - log_strengths[:, [zero]])
    intervals = np.quantile(ratings[1:], [0.025, 0.975], axis=0).T
    return Fit(ratings[0], intervals, _told_apart(log_strengths))


def _told_apart(log_strengths: np.ndarray) -> np.ndarray:
    """One threshold for all pairs, so that the chance of any false gap is 5%, however many play."""
    # The arcsine of the root of one's chance against the other. In ratings, a gap to an agent that
    # never wins is so vague that it would pass for none.
    roots = np.exp(log_strengths / 2)
    gaps = np.arctan2(roots[:, :, None], roots[:, None, :]) - math.pi / 4
    errors = gaps[1:] - gaps[0]
    spread = errors.std(axis=0) + np.eye(roots.shape[1])  # The diagonal has none to divide by.
    threshold = np.quantile(np.abs(errors / spread).max(axis=(1, 2)), 0.95)
    return np.abs(gaps[0]) > threshold * spread


# A cross-table. Arrays of wins have the axes: resample, lone agent, table, winner.


def fit_ratings(
    cells: Sequence[Sequence[Evaluation]],
    zero: int,
    seed: int,
    adjusted: Sequence[Sequence[Sequence[AdjustedTally]]] | None = None,
) -> Fit:
    """`cells[i][j]` is agent `i` alone against a table of agent `j`. Agent `zero` is rated 0.

    With `adjusted` the luck is taken out. For each cell it has the tallies of the lone agent's
    share, of its table's and of their sum.
    """
    rng = np.random.default_rng(seed)
    counts = np.array([[_endings(cell) for cell in row] for row in cells], float)
    # Half an imagined win keeps a winless agent's rating finite. It is spread over all its matches:
    # half a win in each would outweigh a weak agent's real ones. The Penguin gets his from `zero`.
    counts[..., [WON, LOST]] += (1 - np.eye(len(cells)))[..., None] / (4 * len(cells) - 4)
    counts[zero, zero, NOBODY_WON] += 0.5

    # Rubin's bootstrap weighs each game at random; equal games' weights add up to a gamma variable.
    weights = rng.gamma(counts, size=(RESAMPLES, *counts.shape))
    weights *= counts.sum(-1, keepdims=True) / weights.sum(-1, keepdims=True)
    wins = np.concatenate([[counts @ WINS], weights @ WINS])
    if adjusted:
        wins = _without_luck(wins, adjusted, rng)
    return _summarise(_fit(wins, cells[0][0].rules.num_players - 1), zero)


def _endings(cell: Evaluation) -> list[int]:
    ended = cell.endings
    return [ended["won"], *cell.ties, ended["lost"], ended["penguin_wins"] + ended["turn_limit"]]


def _without_luck(
    wins: np.ndarray, cells: Sequence[Sequence[Sequence[AdjustedTally]]], rng: np.random.Generator
) -> np.ndarray:
    """The sides whose adjusted shares beat their plain ones split their wins by those shares."""
    facts = [[[(t.games, t.mean, t.variance_of_mean) for t in c] for c in row] for row in cells]
    games, means, variances = np.moveaxis(np.array(facts), -1, 0)
    lone, table, both = np.moveaxis(variances, -1, 0)
    slope = (both - lone - table) / 2 / lone

    # The resamples follow Student's distribution, with the cell's own covariance.
    first, second = rng.standard_t(np.maximum(games[..., 0] - 1, 1), (2, len(wins), *lone.shape))
    of_lone = first * np.sqrt(lone)
    of_table = of_lone * slope + second * np.sqrt(np.maximum(table - slope**2 * lone, 0))
    errors = np.stack([of_lone, of_table, of_lone + of_table], axis=-1)
    errors[0] = 0
    shares = (means + errors) * [1, 1, -1] + [0, 0, 1]

    least = shares[0] - 3 * np.sqrt(variances)
    better = (GAIN * games * variances < least * (1 - least)) & (games >= FEWEST_GAMES)
    parts = np.where(better, np.maximum(shares, least / 2), 0)
    scale = (wins * better).sum(-1) / np.where(better.any(-1), parts.sum(-1), 1)
    return np.where(better, scale[..., None] * parts, wins)


def _fit(wins: np.ndarray, others: int) -> np.ndarray:
    """By Newton's method: the logarithms of the likeliest strengths, in units of The Penguin's."""
    games, won = wins.sum(-1), wins[..., 0].sum(2) + wins[..., 1].sum(1)
    fitted = np.zeros(won.shape)
    for _ in range(MAX_ROUNDS):
        lone, table = np.exp(fitted)[:, :, None], others * np.exp(fitted)[:, None, :]
        lone, table = lone / (1 + lone + table), table / (1 + lone + table)
        expected = (games * lone).sum(2) + (games * table).sum(1)
        own = (games * lone * (1 - lone)).sum(2) + (games * table * (1 - table)).sum(1)
        shared = games * lone * table
        information = own[..., None] * np.eye(won.shape[1]) - shared - shared.swapaxes(1, 2)
        step = np.linalg.solve(information, (won - expected)[..., None])[..., 0]
        fitted += _shortened(step)
        if np.abs(step).max() < TOLERANCE:
            break
    return fitted


def _shortened(step: np.ndarray) -> np.ndarray:
    """Far from the answer, a whole step of Newton's overshoots."""
    return step / np.maximum(np.abs(step).max(axis=-1, keepdims=True), 1)


# Mixed tables. The Penguin is the last agent, and has the last seat of every game.


def fit_mixed_ratings(
    seating: np.ndarray, shares: np.ndarray, zero: int, seed: int, luck: np.ndarray | None = None
) -> Fit:
    """From independent games, at any tables. Every agent must have a seat in one of them.

    Args:
        seating: `(games, seats)`: the agents' numbers, from 0.
        shares: `(games, seats)`: the plain shares of the win.
        zero: The agent that is rated 0.
        seed: Of the resamples.
        luck: `(games, seats)`: what to take out of the shares.
    """
    seating = np.column_stack([seating, np.full(len(seating), seating.max() + 1)])
    shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
    fitted, chances, information = _fit_mixed(seating, shares)
    covariance = np.linalg.inv(information)
    if luck is not None:
        often = chances >= SELDOM
        luck = np.column_stack([luck, -luck.sum(axis=1)]) * often
        luck -= luck.sum(axis=1, keepdims=True) * _normalised(chances * often)
        fitted, chances, information = _fit_mixed(seating, shares - luck)
        # Huber's sandwich. The prior's pull counts as an error, and a seat that is counted plainly
        # varies as the model says, since it may have no win to show that.
        residuals = shares - luck - chances
        noise = _by_pair(seating, residuals) + np.eye(len(fitted)) / PRIOR_DEVIATION**2
        noise += np.diag(_by_agent(seating, chances * ~often))
        covariance = np.linalg.solve(information, np.linalg.solve(information, noise).T)
    resamples = np.random.default_rng(seed).multivariate_normal(fitted, covariance, RESAMPLES)
    return _summarise(np.vstack([fitted, resamples])[:, :-1], zero)


def _fit_mixed(seating: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, ...]:
    """By Newton's method: the logarithms of the strengths, each seat's chance, the information."""
    fitted = np.zeros(seating.max() + 1)
    for _ in range(MAX_ROUNDS):
        chances = _normalised(np.exp(fitted)[seating])
        information = np.diag(_by_agent(seating, chances) + 1 / PRIOR_DEVIATION**2)
        information -= _by_pair(seating, chances)
        gradient = _by_agent(seating, shares - chances) - fitted / PRIOR_DEVIATION**2
        step = np.linalg.solve(information, gradient)
        fitted += _shortened(step)
        if np.abs(step).max() < TOLERANCE:
            break
    return fitted, chances, information


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


def _by_agent(seating: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    return np.bincount(seating.ravel(), amounts.ravel())


def _by_pair(seating: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """For each two agents, the sum over their common games of the product of their amounts."""
    count = seating.max() + 1
    pairs = seating[:, :, None] * count + seating[:, None, :]
    return _by_agent(pairs, amounts[:, :, None] * amounts[:, None, :]).reshape(count, count)
