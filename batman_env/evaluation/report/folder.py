"""A report's files."""

import base64
import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from batman_env import files
from batman_env.errors import InputError, brief
from batman_env.evaluation.report.games_csv import games_csv
from batman_env.evaluation.report.page import PAGE, Picture, Replays, to_html
from batman_env.evaluation.report.settings import versions
from batman_env.evaluation.staging import replacing
from batman_env.evaluation.standings import Tournament
from batman_env.evaluation.summary import Evaluation
from batman_env.extras import require_extra

# Regular expressions for the names of all that a report may write.
ENCLOSURES = r"(win-rates|ratings|cross-table|endings|losses|moves-\d+)\.svg|replay-\d+\.html"
REPORT_FILES = (r"index\.html", r"games\.csv", r"result\.json", ENCLOSURES)
LARGEST_FILE_READ = 256 << 20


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
    from batman_env.evaluation.report import contents, figures

    if not isinstance(result, Evaluation | Tournament):
        raise InputError(f"A report takes an evaluation or a tournament, not {brief(result)}.")
    evaluations = [cell for row in contents.rows_of(result) for cell in row]
    if evaluations[0].per_game is None:
        raise InputError("A report needs the games: evaluate with details=True.")
    with figures.style():
        parts = list(contents.parts(result, command))

    folder = Path(folder)
    with replacing(folder, list(_made_for_the_page(folder))) as stage:
        for part in parts:
            if isinstance(part, Picture):
                files.write_whole(stage / part.file, part.svg)
            elif isinstance(part, Replays):
                for name, page in part.pages.items():
                    files.write_whole(stage / name, page)
        files.write_whole(stage / "games.csv", games_csv(evaluations))
        facts = result.to_json() | {"versions": versions()}
        files.write_whole(stage / "result.json", json.dumps(facts, indent=1))
        files.write_whole(stage / PAGE, to_html(contents.title(result), parts))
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
