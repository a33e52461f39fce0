"""`tournament`: every agent alone against a table of every other, and ratings."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from batman_env.agents.base import Agent, name_of
from batman_env.agents.loading import load_for
from batman_env.agents.scripted.agent import ScriptedAgent
from batman_env.checks import flag, whole_number
from batman_env.errors import InputError, brief
from batman_env.evaluation.chunks import Setup, play_chunk, split
from batman_env.evaluation.evaluating import MAX_GAMES, OnProgress, checked_rules
from batman_env.evaluation.ratings import fit_ratings
from batman_env.evaluation.summary import Evaluation, Totals, how_networks_play
from batman_env.game.rules import Rules
from batman_env.game.seeds import checked_seed, derive_seed
from batman_env.workers.pools import Workers, open_workers

VERSION = 1
DEFAULT_GAMES = 5_000
MAX_AGENTS = 100  # That is 10,000 tables, and half a gigabyte of resamples.
ZERO = "random"


@dataclass(frozen=True)
class Rating:
    agent: str
    rating: float
    interval: tuple[float, float]
    level_with: tuple[str, ...]  # the agents from which these games cannot tell it apart


@dataclass(frozen=True)
class Tournament:
    ratings: tuple[Rating, ...]  # the best first
    cross_table: dict[str, dict[str, Evaluation]]  # [one agent][against a table of this agent]
    rules: Rules
    seed: int
    networks: dict[str, str]

    @property
    def cells(self) -> list[Evaluation]:
        return [cell for row in self.cross_table.values() for cell in row.values()]

    @property
    def games(self) -> int:
        return sum(cell.games for cell in self.cells)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": "batman-tournament",
            "version": VERSION,
            "games": self.games,
            "ratings": [
                {
                    "agent": each.agent,
                    "rating": each.rating,
                    "interval": list(each.interval),
                    "level_with": list(each.level_with),
                }
                for each in self.ratings
            ],
            "cross_table": {
                agent: {table: cell.figures() for table, cell in row.items()}
                for agent, row in self.cross_table.items()
            },
            "networks": self.networks,
            "seed": self.seed,
            "rules": self.rules.to_json(),
        }


def tournament(
    agents: Sequence[Any],
    rules: Rules | None = None,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    sample: bool = False,
    trust: bool = False,
    workers: int | Workers = 1,
    scheduler: str | None = None,
    details: bool = False,
    on_progress: OnProgress | None = None,
) -> Tournament:
    """Play `games` games for each cell of the cross-table. `random` joins in as the zero."""
    rules, seed = checked_rules(rules), checked_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES)
    entrants = _load_entrants(
        agents, rules, sample=flag("sample", sample), trust=flag("trust", trust)
    )
    names = _distinct_names(entrants)

    setup = Setup(rules, entrants, count_moves=details)
    pairs = list(itertools.product(range(len(entrants)), repeat=2))
    lineups = [(lone, *[table] * (rules.num_players - 1)) for lone, table in pairs]
    # Each cell has deals of its own, so that the bootstrap may treat cells as independent.
    seeds = [derive_seed(seed, "cell", *pair) for pair in pairs]
    totals = {lineup: Totals(setup, lineup, details) for lineup in lineups}
    to_play, to_add = itertools.tee(
        chunk
        for lineup, cell_seed in zip(lineups, seeds, strict=True)
        for chunk in split(setup, (lineup,), cell_seed, range(games))
    )
    done = 0
    with open_workers(workers, scheduler) as pool:
        for chunk, (played,) in zip(to_add, pool.map(play_chunk, setup, to_play), strict=True):
            totals[chunk.lineups[0]].add(played)
            done += len(chunk.numbers)
            if on_progress:
                on_progress(done, games * len(pairs))

    cells: list[list[Evaluation]] = [[] for _ in entrants]
    for lineup, cell_seed in zip(lineups, seeds, strict=True):
        agent, *against = (names[index] for index in lineup)
        cell = totals[lineup].evaluation(cell_seed)
        cells[lineup[0]].append(replace(cell, agent=agent, against=tuple(against)))
    zero = [_is_zero(agent) for agent in entrants].index(True)
    fit = fit_ratings(cells, zero, derive_seed(seed, "bootstrap"))
    order = sorted(range(len(names)), key=lambda index: -fit.ratings[index])
    ratings = tuple(
        Rating(
            names[i],
            float(fit.ratings[i]),
            (float(fit.intervals[i, 0]), float(fit.intervals[i, 1])),
            tuple(names[j] for j in order if j != i and not fit.apart[i, j]),
        )
        for i in order
    )
    cross_table = {names[i]: {names[j]: cells[i][j] for j in order} for i in order}
    return Tournament(ratings, cross_table, rules, seed, how_networks_play(entrants))


def _load_entrants(agents: Sequence[Any], rules: Rules, **options: bool) -> list[Agent]:
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        raise InputError(f"agents must be a list, not {brief(agents)}.")
    if len(agents) > MAX_AGENTS:
        raise InputError(f"A tournament takes at most {MAX_AGENTS} agents, not {len(agents)}.")
    entrants = [load_for(rules, agent, **options) for agent in agents]
    if not any(map(_is_zero, entrants)):
        entrants.append(load_for(rules, ZERO))
    if len(entrants) < 2:
        raise InputError(f"A tournament needs at least one agent besides {ZERO}.")
    return entrants


def _is_zero(agent: Agent) -> bool:
    return isinstance(agent, ScriptedAgent) and agent.name == ZERO


def _distinct_names(agents: Sequence[Agent]) -> list[str]:
    """An agent that enters twice is `greedy` and `greedy #2`."""
    names: list[str] = []
    entries: Counter[str] = Counter()
    for agent in agents:
        name = plain = name_of(agent)
        while name in names:
            entries[plain] += 1
            name = f"{plain} #{entries[plain] + 1}"
        names.append(name)
    return names
