"""`tournament`: every agent alone against a table of every other, and their ratings."""

import itertools
from collections.abc import Sequence
from typing import Any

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
from batman_env.evaluation.ratings import fit_ratings
from batman_env.evaluation.results import Tournament
from batman_env.game.rules import Rules, checked_rules
from batman_env.game.seeds import checked_seed, derive_seed
from batman_env.workers.local import Workers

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
    ratings, adjusted = fit_ratings(cells, zero, bootstrap).named(names), None
    if adjust_luck:
        tallies = [[totals[lineup].adjusted for lineup in row] for row in rows]
        adjusted = fit_ratings(cells, zero, bootstrap, tallies).named(names)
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
