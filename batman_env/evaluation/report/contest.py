"""A contest's report: the standings, and for each author a place and replays."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from batman_env.engine.state import Outcome
from batman_env.evaluation.contest_results import Contest, KeptGame, contest_tables
from batman_env.evaluation.report import contents, plots
from batman_env.evaluation.report.folder import SHARES, as_text, csv_bytes, write_files
from batman_env.evaluation.report.html import Code, Heading, Link, Part, Picture, Replays
from batman_env.evaluation.statistics import percent
from batman_env.files import FilePath
from batman_env.replay.page import to_html
from batman_env.replay.scenes import MAX_DRAWN_EVENTS, Replay

REPEATING = "The seed repeats the contest, as far as its agents repeat their moves and their speed."


def write_contest_report(result: Contest, folder: FilePath, command: str | None) -> Path:
    with plots.style():
        parts = list(_parts(result, command))
    return write_files(folder, "Contest", parts, csv_bytes(_rows(result)), result.to_json())


def _parts(result: Contest, command: str | None) -> Iterator[Part]:
    # All that the plot and the settings read of a tournament.
    tournament: Any = SimpleNamespace(**vars(result), games=result.games, users_code={})
    yield from contest_tables(result)
    chart = plots.ratings(tournament, plots.short_names(result.agents))
    yield Picture("The ratings", "ratings.svg", chart)
    files: dict[tuple[int, int | None], str] = {}  # by game and eyes, since players share games
    for place, rating in enumerate(result.standings, 1):
        agent, wins = rating.agent, result.wins(rating.agent)
        yield Heading(
            agent,
            f"Place {place} of {len(result.agents)}, with a rating of {round(rating.rating)}. It "
            f"won {percent(wins)} of its {wins.games:,} games, and forfeited "
            f"{result.forfeits[agent]:,}.",
        )
        links, pages = [], {}
        for game, told, eyes in _games_of(result, agent):
            if (key := (game.number, eyes)) not in files:
                files[key] = f"replay-{len(files) + 1}.html"
                pages[files[key]] = to_html(Replay(game.record), eyes)
            frame = 0 if eyes is None else len(game.record["events"])
            text = f"Game {game.number}, as player {game.seat}"
            links.append(Link(f"{files[key]}#frame={frame}", text, told))
        if links:
            yield Replays("Replays", links, pages)
    settings = contents.settings_table(tournament)
    clock = ["Seconds a move", f"{result.move_seconds:g}"]
    yield settings._replace(rows=[*settings.rows, clock], note=REPEATING)
    yield from (Code(text) for text in (command, result.rules.to_json().get("board")) if text)


def _games_of(result: Contest, agent: str) -> Iterator[tuple[KeptGame, str, int | None]]:
    """Each game, the words for it, and whose eyes its page opens with."""
    for kind, game in sorted(result.kept[agent].items(), reverse=True):
        yield game, f"was {kind}.", None
    for name, cause, _, message, game in result.forfeited:
        if name == agent and cause != "import" and len(game.record["events"]) <= MAX_DRAWN_EVENTS:
            yield game, f"was forfeited. {message}", game.seat


def _rows(result: Contest) -> Iterator[list[Any]]:
    """One for each seat of each game."""
    luck = ["luck"] if result.adjusted_ratings else []
    of_game = ["game", "first_player", "outcome", "turns"]
    yield [*of_game, "seat", "agent", "win_share", "points", "forfeit", *luck]
    names = list(map(as_text, result.agents))
    games = result.per_game[["number", "first_player", "outcome", "turns"]].tolist()
    for (number, first, outcome, turns), seats in zip(games, result.seats.tolist(), strict=True):
        for seat, (agent, win_units, points, its_luck, forfeit) in enumerate(seats):
            yield [
                *(number, first, Outcome(outcome).name.lower(), turns),
                *(seat, names[agent], SHARES[win_units], points, forfeit),
                *([f"{its_luck:.6f}"] if luck else []),
            ]
