"""A report's files: the page, the plots, the replays, and one row of CSV for each game."""

import base64
import contextlib
import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from batman_env import files
from batman_env.engine.state import NOBODY, Outcome
from batman_env.errors import InputError, brief
from batman_env.evaluation.report.html import PAGE, Part, Picture, Replays, to_html, versions
from batman_env.evaluation.results import Evaluation, Tournament
from batman_env.evaluation.statistics import UNITS_A_WIN
from batman_env.evaluation.summaries import printable
from batman_env.extras import require_extra

# Regular expressions for the names of all that a report may write.
ENCLOSURES = r"(win-rates|ratings|cross-table|endings|losses|moves-\d+)\.svg|replay-\d+\.html"
REPORT_FILES = (r"index\.html", r"games\.csv", r"result\.json", ENCLOSURES)
LARGEST_FILE_READ = 256 << 20

OUTCOMES = [outcome.name.lower() for outcome in Outcome]
SHARES = [f"{win_units / UNITS_A_WIN:.12g}" for win_units in range(UNITS_A_WIN + 1)]
COLUMNS = ("agent", "seed", "game", "seat", "first_player", "outcome", "captor", "win_share")
ROWS_AT_ONCE = 10_000


def write_report(
    result: Evaluation | Tournament, folder: files.FilePath, command: str | None = None
) -> Path:
    """Write a result as a web page, with its plots, games and replays beside it.

    It replaces a report that is already in the folder, and leaves all other files alone.

    Args:
        result: From `evaluate` or `tournament`, called with `details=True`.
        folder: Where to write. It is made if need be.
        command: A command that gives this result again, to show on the page.

    Returns:
        The path of the page, `index.html`.
    """
    require_extra("report", "A report")
    from batman_env.evaluation.report import contents, plots

    if not isinstance(result, Evaluation | Tournament):
        raise InputError(f"A report takes an evaluation or a tournament, not {brief(result)}.")
    evaluations = [cell for row in contents.rows_of(result) for cell in row]
    if evaluations[0].per_game is None:
        raise InputError("A report needs the games: evaluate with details=True.")
    with plots.style():
        parts = list(contents.parts(result, command))
    facts = result.to_json()
    return write_files(folder, contents.title(result), parts, games_csv(evaluations), facts)


def write_files(
    folder: files.FilePath, title: str, parts: Sequence[Part], games: bytes, facts: dict[str, Any]
) -> Path:
    """Write all of a report's files, or none. `games` is the CSV, and `facts` are the JSON."""
    folder = Path(folder)
    with files.replacing_files(folder, lambda: _made_for_the_page(folder)) as stage:
        for part in parts:
            if isinstance(part, Picture):
                files.write_whole(stage / part.file, part.svg)
            elif isinstance(part, Replays):
                for name, page in part.pages.items():
                    files.write_whole(stage / name, page)
        files.write_whole(stage / "games.csv", games)
        facts = facts | {"versions": versions()}
        files.write_whole(stage / "result.json", json.dumps(facts, indent=1))
        files.write_whole(stage / PAGE, to_html(title, parts))
    return folder / PAGE


def _made_for_the_page(folder: Path) -> Iterator[Path]:
    """The plots that the folder's page holds and the replays that it links, whatever else is there.

    They must go with that page, or they would pass for the next report's.
    """
    page = _read(folder / PAGE)
    for path in folder.iterdir() if page else ():
        if re.fullmatch(ENCLOSURES, path.name):
            held = b"base64," + base64.b64encode(_read(path)) + b'"'
            if held in page or f'href="{path.name}#'.encode() in page:
                yield path


def _read(path: Path) -> bytes:
    with contextlib.suppress(InputError):
        return files.read_bytes(path, LARGEST_FILE_READ)
    return b""


def games_csv(evaluations: Sequence[Evaluation]) -> bytes:
    """One row for each game, for a spreadsheet or a data frame."""
    seats = range(evaluations[0].rules.num_players)
    by_seat = [f"{what}_{seat}" for what in ("player", "points") for seat in seats]
    luck = ["luck"] if evaluations[0].luck is not None else []
    header = [*COLUMNS, "turns", "decisions", *by_seat, "sees", *luck]
    return csv_bytes(itertools.chain([header], *map(_rows, evaluations)))


def csv_bytes(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    content = text.getvalue()
    # Excel reads UTF-8 only after a BOM, and some other readers trip over one.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig")


def as_text(name: str) -> str:
    """An apostrophe stops a spreadsheet from reading a name as a formula, a number or a date."""
    name = printable(name)
    return name if name[:1].isalpha() else f"'{name}"


def _rows(evaluation: Evaluation) -> Iterator[list[Any]]:
    games, players = evaluation.per_game, evaluation.rules.num_players
    assert games is not None
    names = [as_text(name) for name in (evaluation.agent, *evaluation.against)]
    seatings = [names[-seat:] + names[:-seat] for seat in range(players)]
    for part in np.array_split(games, 1 + len(games) // ROWS_AT_ONCE):
        columns = [part[field].tolist() for field in games.dtype.names or ()]
        for number, seat, first, outcome, captor, turns, decisions, points, win_units in zip(
            *columns, strict=True
        ):
            yield [
                *(names[0], evaluation.seed, number, seat, first, OUTCOMES[outcome]),
                *("" if captor == NOBODY else captor, SHARES[win_units[seat]], turns, decisions),
                *seatings[seat],
                *points[:players],
                evaluation.sees,
                *([] if evaluation.luck is None else [f"{evaluation.luck[number, seat]:.6f}"]),
            ]
