"""The report's page, and the files that go with it."""

import base64
import json
import platform
from collections.abc import Iterator, Sequence
from html import escape
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np

import batman_env
from batman_env import files
from batman_env.errors import InputError
from batman_env.evaluation import tables
from batman_env.evaluation.report.games_csv import games_csv
from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tables import Table, printable
from batman_env.evaluation.tournaments import Tournament
from batman_env.extras import require_extra

# Patterns for all that a report may write.
REPORT_FILES = (
    *("index.html", "games.csv", "result.json"),
    *("win-rates.svg", "ratings.svg", "cross-table.svg", "endings.svg", "moves-[0-9]*.svg"),
)

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1b1b; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.7rem; } h2 { font-size: 1.15rem; margin: 2.2rem 0 .6rem; }
h1, h2, p, pre { overflow-wrap: anywhere; }
img { width: 100%; } .wide { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem 1.2rem .2rem 0; text-align: left; white-space: pre; }
thead th { border-bottom: 2px solid #1b1b1b; } tbody tr { border-bottom: 1px solid #e5e5e5; }
tbody th { font-weight: normal; }
p { color: #444; white-space: pre-line; }
pre { background: #f3f3f3; padding: .7rem; white-space: pre-wrap; }
"""


class Picture(NamedTuple):
    title: str
    file: str
    svg: str
    note: str = ""


def write_report(
    result: Evaluation | Tournament, folder: files.FilePath, command: str | None = None
) -> Path:
    """`result` must come from a call with `details=True`. Returns the page's path.

    It replaces a report that is already in the folder.
    """
    require_extra("report", "A report")
    from batman_env.evaluation.report import plots

    evaluations = _evaluations(result)
    if evaluations[0].per_game is None:
        raise InputError("A report needs the games: evaluate with details=True.")
    with plots.style():
        parts = list(_parts(result))

    folder = Path(folder)
    contents: dict[str, str | bytes] = {"games.csv": games_csv(evaluations)}
    contents |= {part.file: part.svg for part in parts if isinstance(part, Picture)}
    contents["result.json"] = json.dumps(result.to_json() | {"versions": versions()}, indent=1)
    contents["index.html"] = _page(result, parts, command)
    for name, content in contents.items():
        files.write_whole(folder / name, content)
    for pattern in REPORT_FILES:  # An earlier report's plots would pass for this one's.
        for path in folder.glob(pattern):
            if path.name not in contents:
                path.unlink()
    return folder / "index.html"


def versions() -> dict[str, str]:
    ours = {"batman-env": batman_env.__version__, "Python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in ("numpy", "numba")}


def _evaluations(result: Evaluation | Tournament) -> list[Evaluation]:
    if isinstance(result, Tournament):
        return result.cells
    return [result, result.baseline] if result.baseline else [result]


def _parts(result: Evaluation | Tournament) -> Iterator[Table | Picture]:
    from batman_env.evaluation.report import plots

    if isinstance(result, Tournament):
        ratings, wins, nobody = tables.tournament_tables(result)
        rows = [list(row.values()) for row in result.cross_table.values()]
        yield from (ratings, Picture("", "ratings.svg", plots.ratings(result)), wins)
        yield Picture("", "cross-table.svg", plots.cross_table(result))
        yield from (Picture("", "win-rates.svg", plots.cell_win_rates(result)), nobody)
        note = "Each bar holds the games of that agent's row of the cross-table."
    else:
        rows, note = [[each] for each in _evaluations(result)], ""
        yield tables.evaluation_table(result)
        yield Picture("Win rates", "win-rates.svg", plots.win_rates(_evaluations(result)))
    yield Picture("How games end", "endings.svg", plots.endings(rows), note)
    for number, row in enumerate(rows, 1):
        yield _heat_map(row, f"moves-{number}.svg")


def _heat_map(row: Sequence[Evaluation], file: str) -> Picture:
    from batman_env.render.svg import draw_board_svg

    moves = np.sum([each.moves for each in row if each.moves is not None], axis=0)
    most, total = int(moves.max()), max(int(moves.sum()), 1)
    svg = draw_board_svg(row[0].rules.board, dict(enumerate(moves.tolist())), numbers=True)
    note = (
        "The stronger the shade, the more of its moves ended on that space. The most visited is "
        f"space {moves.argmax()}, with {most / total:.1%} of {total:,} moves."
    )
    return Picture(f"Where {row[0].agent} goes", file, svg, note if moves.any() else "No moves.")


def _page(
    result: Evaluation | Tournament, parts: Sequence[Table | Picture], command: str | None
) -> str:
    title = "Tournament" if isinstance(result, Tournament) else f"Evaluation of {result.agent}"
    body = [_table(part) if isinstance(part, Table) else _picture(part) for part in parts]
    rules = result.rules.to_json()
    board_text = rules.pop("board", None)
    facts = {"seed": str(result.seed), "board": result.rules.board.name}
    facts |= {name: json.dumps(value) for name, value in rules.items()} | versions()
    body.append(_table(Table("To reproduce it", ["Setting", "Value"], list(facts.items()))))
    body += [_text("pre", text) for text in (command, board_text) if text]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
{_text("title", title)}
<style>{STYLE}</style>
{_text("h1", title)}
{"".join(body)}
</html>
"""


def _table(table: Table) -> str:
    header = "".join(_text("th", cell) for cell in table.header)
    rows = "".join(
        f"<tr>{_text('th', first)}{''.join(_text('td', cell) for cell in rest)}</tr>\n"
        for first, *rest in table.rows
    )
    grid = f"<table><thead><tr>{header}</tr></thead>\n<tbody>{rows}</tbody></table>"
    return _section(table.title, f'<div class="wide">{grid}</div>', table.note)


def _picture(picture: Picture) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(picture.svg.encode()).decode()
    words = picture.title or f"A chart of the {Path(picture.file).stem.replace('-', ' ')}"
    image = f'<img alt="{escape(printable(words))}" src="{source}">'
    return _section(picture.title, image, picture.note)


def _section(title: str, content: str, note: str) -> str:
    return f"{title and _text('h2', title)}\n{content}\n{note and _text('p', note)}\n"


def _text(tag: str, text: str) -> str:
    """All text goes through here, so that a name stays a name."""
    lines = "\n".join(map(printable, text.split("\n")))
    return f"<{tag}>{escape(lines)}</{tag}>"
