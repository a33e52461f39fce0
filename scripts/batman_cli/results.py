"""`batman results`, which makes the manual's page of results."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

from batman_cli.console import progress_bar, say
from batman_cli.measuring import Overwrite, Scheduler
from batman_cli.options import Seed
from batman_env import files
from batman_env.agents.loading import load_agent
from batman_env.checks import whole_number
from batman_env.engine.state import Outcome
from batman_env.errors import InputError
from batman_env.evaluation.chunks import own
from batman_env.evaluation.evaluating import MAX_GAMES, OnProgress, evaluate, own_adjusted
from batman_env.evaluation.report.html import versions
from batman_env.evaluation.results import Evaluation
from batman_env.evaluation.score_tables import to_markdown
from batman_env.evaluation.statistics import (
    AdjustedTally,
    Estimate,
    Tally,
    percent,
    points,
    share_of,
)
from batman_env.evaluation.summaries import ORDERS, Table
from batman_env.game.rules import Rules
from batman_env.workers.local import Workers, usable_cores
from batman_env.workers.pools import open_workers

TITLE = "# Results"
MADE_BY = "Made by `batman results"
ELSEWHERE = " [The suite's baselines](score.md#baselines) have the other table sizes."
DEFAULT_GAMES = 60_000
DEFAULT_ADJUSTED_GAMES = 7_200
DEFAULT_SEARCH_GAMES = 720
PLAYERS = (2, 3, 4)
LADDER = ("random", "greedy", "detective", "search", "champion", "master")
LEADS = (("champion", "detective"), ("master", "champion"))
OPPONENTS = ("random", "greedy", "detective")
UNSCORED = {"random": (3,), "greedy": PLAYERS, "detective": (3,)}  # `batman score` has the rest.
RULINGS: dict[str, dict[str, Any]] = {
    "`battle_die` 3,1,2": {"battle_die": (3, 1, 2)},
    "`battle_die` 4,1,1": {"battle_die": (4, 1, 1)},
    "`battle_die` 2,3,1": {"battle_die": (2, 3, 1)},
    "`free_for_all` race": {"free_for_all": "race"},
    "`climb_up` off": {"climb_up": False},
}

Measure = Callable[..., Evaluation]  # from the agent, its opponents and the rules


class Sizes(NamedTuple):
    """Games for each figure."""

    games: int
    adjusted_games: int
    search_games: int


def results_page(
    sizes: Sizes, seed: int, workers: Workers, on_progress: OnProgress, unscored: bool
) -> str:
    """Markdown. `on_progress` counts evaluations."""
    for name, count in sizes._asdict().items():
        whole_number(name, count, 1, MAX_GAMES)
    agents = {name: load_agent(name) for name in LADDER}
    ladder = UNSCORED if unscored else dict.fromkeys(OPPONENTS, PLAYERS)
    leaders = len({agent for pair in LEADS for agent in pair})
    planned = (len(LADDER) - leaders) * sum(map(len, ladder.values()))
    planned += len(PLAYERS) * (leaders * len(OPPONENTS) + len(OPPONENTS) + len(RULINGS))
    done = itertools.count(1)

    # All figures share a seed, and so their deals and dice: any two of them can be paired.
    @functools.cache
    def measure(agent: str, against: str, rules: Rules, adjusted: bool) -> Evaluation:
        games = sizes.adjusted_games if adjusted else sizes.games
        result = evaluate(
            *(agents[agent], against, rules, sizes.search_games if agent == "search" else games),
            seed=seed,
            adjust_luck=adjusted,
            workers=workers,
            details=True,
        )
        on_progress(next(done), planned)
        return dataclasses.replace(result, logged=())

    def most_precise(agent: str, against: str, rules: Rules) -> Evaluation:
        return measure(agent, against, rules, adjusted=agent != "random")

    plain = functools.partial(measure, adjusted=False)
    flags = " ".join(f"--{name.replace('_', '-')} {n}" for name, n in sizes._asdict().items())
    flags += " --unscored" * unscored
    made_with = ", ".join(f"{name} {version}" for name, version in versions().items())
    parts = [
        TITLE,
        f"{MADE_BY} {flags} --seed {seed} --out docs/results.md`, with {made_with}.",
        "The rules are the default ones unless a table says otherwise. Seats and the first player "
        "rotate, and brackets hold 95% intervals. [Evaluation](evaluation.md) gives the method.",
        "## The ladder",
        "Each figure is one agent's win rate in %, against a table of another. Games that The "
        "Penguin wins count as lost, so a table's win rates add up to less than 100. `champion` "
        "plays its likeliest action." + ELSEWHERE * unscored,
        f"The figures are luck-adjusted, and come from {sizes.adjusted_games:,} games each. "
        f"`search` is slow and plays only {sizes.search_games:,}, so mind its wider intervals. The "
        f"rows of `random` are plain counts of {sizes.games:,} games, which is more precise for an "
        "agent that seldom wins.",
        *map(to_markdown, _ladder(most_precise, ladder)),
        "## The first player's advantage",
        "These are win rates in % by order of play, with the same agent in every seat. Each row is "
        f"a plain count of {sizes.games:,} games.",
        to_markdown(_first_player(plain)),
        "## What the rulings change",
        "One `detective` plays against a table of `greedy`. Each row changes one option, and plays "
        f"the same {sizes.games:,} deals and dice as the default row. Figures are plain counts, "
        "in % of all games. `battle_die` counts the faces with a bat, Catwoman and an umbrella.",
        '"Other winners" are games whose winners differ from the default row\'s. One changed move '
        "can turn a game, so that column shows how often a ruling matters, and not whom it helps.",
        *map(to_markdown, _rulings(plain)),
    ]
    return "\n\n".join(parts) + "\n"


def _ladder(measure: Measure, ladder: Mapping[str, Sequence[int]]) -> Iterator[Table]:
    columns, tables = [f"{players} players" for players in PLAYERS], [Rules(n) for n in PLAYERS]
    for against, sizes in ladder.items():
        found = {agent: [measure(agent, against, Rules(n)) for n in sizes] for agent in LADDER}
        rows = [
            [f"`{agent}`", *(percent(each.adjusted or each.wins, "") for each in row)]
            for agent, row in found.items()
        ]
        yield Table(f"Against `{against}`", ["Agent", *(f"{n} players" for n in sizes)], rows)

    def lead(agents: tuple[str, str], against: str, rules: Rules) -> str:
        ours, theirs = (_adjusted_shares(measure(agent, against, rules)) for agent in agents)
        return points(AdjustedTally.of(ours - theirs).estimate(), "")

    for pair in LEADS:
        rows = [[f"`{each}`", *(lead(pair, each, rules) for rules in tables)] for each in OPPONENTS]
        note = "In percentage points, on the same deals and dice."
        yield Table("`{}` minus `{}`".format(*pair), ["Against", *columns], rows, note)


def _first_player(measure: Measure) -> Table:
    rows = []
    for agent, players in itertools.product(OPPONENTS, PLAYERS):
        games = _games(measure(agent, agent, Rules(players)))
        seats = (games["first_player"][:, None] + np.arange(players)) % players
        by_order = np.take_along_axis(games["win_units"], seats, axis=1).T
        rates = [percent(Tally.of(win_units).rate(), "") for win_units in by_order]
        lead = points(Tally.of(by_order[0] - by_order[-1]).difference(), "")
        rows.append([f"`{agent}`", str(players), *rates, *[""] * (len(ORDERS) - players), lead])
    return Table("", ["Agent", "Players", *map(str.title, ORDERS), "First minus last"], rows)


def _rulings(measure: Measure) -> Iterator[Table]:
    header = ["Ruling", "The Penguin wins", "The captor loses", "`detective` wins"]
    header += ["Its change, in points", "Other winners"]
    for players in PLAYERS:
        default = measure("detective", "greedy", Rules(players))
        rows = [["default", *_who_wins(default), "", ""]]
        for name, change in RULINGS.items():
            changed = measure("detective", "greedy", Rules(players, **change))
            differ = (_games(changed)["win_units"] != _games(default)["win_units"]).any(axis=1)
            other_winners = percent(share_of(int(differ.sum()), len(differ)), "")
            rows.append(
                [
                    name,
                    *_who_wins(changed),
                    points(_difference(changed, default), ""),
                    other_winners,
                ]
            )
        yield Table(f"{players} players", header, rows)


def _who_wins(result: Evaluation) -> list[str]:
    games = _games(result)
    captured = games[games["outcome"] == Outcome.CAPTURED]
    captors_shares = captured["win_units"][np.arange(len(captured)), captured["captor"]]
    captor_loses = share_of(int((captors_shares == 0).sum()), result.games)
    return [
        percent(each, "") for each in (result.ending("penguin_wins"), captor_loses, result.wins)
    ]


def _difference(one: Evaluation, other: Evaluation) -> Estimate:
    return Tally.of(own(_games(one), "win_units") - own(_games(other), "win_units")).difference()


def _adjusted_shares(result: Evaluation) -> np.ndarray:
    assert result.luck is not None
    return own_adjusted(_games(result), result.luck)


def _games(result: Evaluation) -> np.ndarray:
    assert result.per_game is not None
    return result.per_game


def results(
    out: Annotated[
        Path | None, typer.Option(help="The Markdown file to write. [default: print the page]")
    ] = None,
    games: Annotated[int, typer.Option(min=1, help="For each plain count.")] = DEFAULT_GAMES,
    adjusted_games: Annotated[
        int | None,
        typer.Option(
            min=1,
            help=f"For each luck-adjusted figure. [default: {DEFAULT_ADJUSTED_GAMES}, scaled with "
            "--games]",
        ),
    ] = None,
    search_games: Annotated[
        int | None,
        typer.Option(
            min=1,
            help=f"For the slow search. [default: {DEFAULT_SEARCH_GAMES}, scaled with --games]",
        ),
    ] = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes. [default: one a core, up to 8]")
    ] = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    unscored: Annotated[
        bool, typer.Option("--unscored", help="Leave out the figures that `batman score` gives.")
    ] = False,
) -> None:
    """Measure the ladder, the first player's advantage and the rulings, as a Markdown page."""
    if out is not None:
        _check_out(out, overwrite)
    sizes = Sizes(
        games,
        adjusted_games or max(1, games * DEFAULT_ADJUSTED_GAMES // DEFAULT_GAMES),
        search_games or max(1, games * DEFAULT_SEARCH_GAMES // DEFAULT_GAMES),
    )
    cores = usable_cores() if scheduler is None else 1
    with open_workers(workers or cores, scheduler) as pool, progress_bar("Results") as update:
        page = results_page(
            sizes, seed, pool, lambda done, planned: update(done / planned), unscored
        )
    if out is None:
        print(page, end="")
    else:
        if not overwrite:
            _keep_if_the_users(out)
        files.write_whole(out, page)
        say(f"Wrote {out}")


def _check_out(out: Path, overwrite: bool) -> None:
    """The command is there to renew the page, so it replaces one unasked, but no other file."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. --out takes a file, like docs/results.md.")
    if out.exists() and not overwrite and _start_of(out)[:1] != [TITLE]:
        raise InputError(f"{out} is not a results page. Give --overwrite to replace it.")
    files.check_writable(out)


def _keep_if_the_users(out: Path) -> None:
    """The title alone does not show that this command wrote a page."""
    if out.exists() and not any(line.startswith(MADE_BY) for line in _start_of(out)):
        names = (out.with_name(f"{out.stem}-old-{n}{out.suffix}") for n in itertools.count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        files.write_whole(kept, out.read_bytes())
        say(f"This command did not write what was in {out}, so that is kept as {kept}")


def _start_of(path: Path) -> list[str]:
    if not path.is_file():
        return []
    with open(path, encoding="utf-8", errors="replace") as file:
        return [line.strip() for line in file.read(200).splitlines()]
