"""`tournament`: every agent alone against a table of every other, and their ratings."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.loading import load_for
from batman_env.agents.protocols import Agent
from batman_env.agents.scripted import ScriptedAgent
from batman_env.checks import flag, whole_number
from batman_env.errors import InputError, brief
from batman_env.evaluation.chunks import (
    GAMES_TO_JUDGE,
    Entrant,
    Setup,
    facts_about,
    named,
    open_pool,
    play_chunk,
    split,
)
from batman_env.evaluation.evaluating import MAX_GAMES, OnProgress, Totals
from batman_env.evaluation.results import Evaluation, Rating, Tournament
from batman_env.evaluation.statistics import AdjustedTally
from batman_env.game.rules import Rules, checked_rules
from batman_env.game.seeds import checked_seed, derive_seed
from batman_env.workers.local import Workers

# Ratings from a cross-table, by Luce's choice model.
#
# Each seat wins in proportion to its agent's strength. The Penguin sits at every table with a
# strength of his own, and takes the games that nobody wins. Those are then lost by everyone:
# dropping
# them, or calling them draws, would reward an agent for blowing up the city when it is behind.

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


# `tournament`: every agent alone against a table of every other, and ratings.

DEFAULT_GAMES = 5_000
MAX_AGENTS = 100  # That is 10,000 tables, and half a gigabyte of resamples.
ZERO = "random"


def tournament(
    agents: Sequence[Any],
    rules: Rules | None = None,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    adjust_luck: bool = False,
    sample: bool = False,
    trust: bool = False,
    workers: int | Workers | None = None,
    scheduler: str | None = None,
    details: bool = False,
    on_progress: OnProgress | None = None,
) -> Tournament:
    """Play each agent alone against a table of each agent, and rate them all.

    Args:
        agents: A list of anything that `load_agent` takes. `random` joins in, and is rated 0.
        rules: The rules to play. The default has four players.
        games: How many games each cell of the cross-table gets.
        seed: Decides the deals, the dice and the agents' luck. None takes a fresh seed.
        adjust_luck: Also give each win rate, and the ratings, with the luck taken out.
        sample: Networks that are loaded here draw their action, and do not play the likeliest.
        trust: Allow an SB3 zip to be unpickled, which can run any code in it.
        workers: How many processes play, as for `evaluate`.
        scheduler: The address of a Dask scheduler, in place of `workers`.
        details: Keep what a report needs.
        on_progress: Called with the number of games played and the number planned.

    Example:
        >>> tournament(["greedy", "detective"], Rules(num_players=3), games=500).ratings
    """
    rules, seed = checked_rules(rules, {}), checked_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES)
    entrants = _load(agents, rules, sample=flag("sample", sample), trust=flag("trust", trust))
    count, others = len(entrants), rules.num_players - 1

    to_judge = GAMES_TO_JUDGE // count if details else 0
    setup = Setup(rules, entrants, flag("adjust_luck", adjust_luck), details, to_judge)
    pairs = list(itertools.product(range(count), repeat=2))
    # Each cell has deals of its own, so that the bootstrap may treat cells as independent.
    seeds = {
        (lone, *[table] * others): derive_seed(seed, "cell", lone, table) for lone, table in pairs
    }
    totals = {lineup: Totals(setup, lineup) for lineup in seeds}
    to_play, to_add = itertools.tee(
        chunk
        for lineup, cell_seed in seeds.items()
        for chunk in split(setup, (lineup,), cell_seed, range(games))
    )
    done = 0
    with open_pool(setup, workers, scheduler) as pool:
        for chunk, (played,) in zip(to_add, pool.map(play_chunk, setup, to_play), strict=True):
            totals[chunk.lineups[0]].add(played)
            done += len(chunk.numbers)
            if on_progress:
                on_progress(done, games * len(pairs))

    rows = [list(seeds)[start : start + count] for start in range(0, len(pairs), count)]
    cells = [[totals[lineup].evaluation(seeds[lineup]) for lineup in row] for row in rows]
    names = [each.name for each in entrants]
    zero = [_is_zero(each.agent) for each in entrants].index(True)
    bootstrap = derive_seed(seed, "bootstrap")
    ratings, adjusted = _ratings(fit_ratings(cells, zero, bootstrap), names), None
    if adjust_luck:
        tallies = [[totals[lineup].adjusted for lineup in row] for row in rows]
        adjusted = _ratings(fit_adjusted_ratings(tallies, others, zero, bootstrap), names)
    order = [names.index(each.agent) for each in adjusted or ratings]
    cross_table = {names[i]: {names[j]: cells[i][j] for j in order} for i in order}
    return Tournament(
        ratings, cross_table, rules, seed, adjusted_ratings=adjusted, **facts_about(entrants)
    )


def _load(agents: Sequence[Any], rules: Rules, **options: bool) -> list[Entrant]:
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        raise InputError(f"agents must be a list, not {brief(agents)}.")
    if len(agents) > MAX_AGENTS:
        raise InputError(f"A tournament takes at most {MAX_AGENTS} agents, not {len(agents)}.")
    given, loaded = list(agents), [load_for(rules, agent, **options) for agent in agents]
    if not any(map(_is_zero, loaded)):
        given.append(ZERO)
        loaded.append(load_for(rules, ZERO))
    if len(loaded) < 2:
        raise InputError(f"A tournament needs at least one agent besides {ZERO}.")
    return named(given, loaded, number_repeats=True)


def _is_zero(agent: Agent) -> bool:
    return isinstance(agent, ScriptedAgent) and agent.name == ZERO


def _ratings(fit: Fit, names: Sequence[str]) -> tuple[Rating, ...]:
    order = sorted(range(len(names)), key=lambda index: -fit.ratings[index])
    return tuple(
        Rating(
            names[i],
            float(fit.ratings[i]),
            (float(fit.intervals[i, 0]), float(fit.intervals[i, 1])),
            tuple(names[j] for j in order if j != i and not fit.apart[i, j]),
        )
        for i in order
    )
