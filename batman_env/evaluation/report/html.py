"""The parts of a report as HTML."""

import base64
import platform
import re
from collections.abc import Mapping, Sequence
from html import escape
from importlib import metadata, resources
from typing import NamedTuple

import batman_env
from batman_env.evaluation.summaries import Table, printable

PAGE = "index.html"
MOST_COLUMNS = 6  # of figures, side by side. That many fit A4, and the rest go below.
PIXELS_A_POINT = 4 / 3


class Picture(NamedTuple):
    """A plot, which holds its own title. `words` are for those who cannot see it."""

    words: str
    file: str
    svg: str
    note: str = ""


class Link(NamedTuple):
    address: str
    text: str
    after: str


class Replays(NamedTuple):
    title: str
    links: Sequence[Link]
    pages: dict[str, str]  # by the name of their file


class Heading(NamedTuple):
    text: str
    note: str = ""


class Lead(NamedTuple):
    """What most readers came for."""

    text: str


class Glossary(NamedTuple):
    meanings: Mapping[str, str]


class Code(NamedTuple):
    text: str


Part = Table | Picture | Replays | Heading | Lead | Glossary | Code


def versions() -> dict[str, str]:
    """The software that a page names."""
    ours = {"batman-env": batman_env.__version__, "Python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in ("numpy", "numba")}


def to_html(title: str, parts: Sequence[Part]) -> str:
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
{_text("title", title)}
<style>{style}</style>
{_text("h1", title)}
{"".join(map(_part, parts))}
</html>
"""


def _part(part: Part) -> str:
    match part:
        case Table():
            starts = range(1, len(part.header), MOST_COLUMNS)
            grids = "".join(_grid(part, slice(start, start + MOST_COLUMNS)) for start in starts)
            return f"{_text('h2', part.title)}\n{grids}{_note(part.note)}\n"
        case Picture():
            return _picture(part)
        case Replays():
            items = (
                f'<li><a href="{escape(link.address)}">{_plain(link.text)}</a> '
                f"{_plain(link.after)}</li>\n"
                for link in part.links
            )
            return f"{_text('h3', part.title)}\n<ol>{''.join(items)}</ol>\n"
        case Heading():
            return f"{_text('h2', part.text)}\n{_note(part.note)}\n"
        case Lead():
            return f'<p class="lead">{_plain(part.text)}</p>\n'
        case Glossary():
            terms = (_text("dt", term) + _text("dd", text) for term, text in part.meanings.items())
            return f"<dl>{''.join(terms)}</dl>\n"
        case Code():
            return _text("pre", part.text)


def _grid(table: Table, columns: slice) -> str:
    """Each cell knows its column's name, so that a phone can show a row as a list."""
    names = table.header[columns]
    header = "".join(_text("th", name) for name in (table.header[0], *names))
    rows = []
    for row in table.rows:
        cells = (
            f'<td data-column="{_plain(name)}">{_cell(cell)}</td>'
            for name, cell in zip(names, row[columns], strict=True)
        )
        indented = ' class="part"' if row[0].startswith(" ") else ""
        rows.append(f"<tr{indented}>{_text('th', row[0].strip())}{''.join(cells)}</tr>\n")
    kind = "many" if len(table.header) > 3 else "few"
    kind += "" if table.header[0] else " even"  # Its columns are agents.
    return f'<table class="{kind}"><thead><tr>{header}</tr></thead>\n{"".join(rows)}</table>\n'


def _cell(text: str) -> str:
    """An interval moves to the next line whole."""
    interval = r"\([-+\d.]+ to [-+\d.]+\)$"
    return "<span>" + re.sub(interval, r"<small>\g<0></small>", _plain(text)) + "</span>"


def _picture(picture: Picture) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(picture.svg.encode()).decode()
    points = re.search(r'width="([\d.]+)pt"', picture.svg)
    size = f' style="--natural: {float(points[1]) * PIXELS_A_POINT:.0f}px"' if points else ""
    image = f'<img alt="{_plain(picture.words)}"{size} src="{source}">'
    return f"<figure><div>{image}</div>{_note(picture.note)}</figure>\n"


def _note(note: str) -> str:
    return "".join(_text("p", line) for line in note.split("\n") if line)


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{_plain(text)}</{tag}>"


def _plain(text: str) -> str:
    """All text goes through here, so that a name stays a name."""
    return escape("\n".join(map(printable, text.split("\n"))))
