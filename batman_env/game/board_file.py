"""The board file's format: two grids of marks, a name and links. See `docs/formats.md`."""

import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from batman_env.checks import is_whole
from batman_env.engine.state import MAX_SPACES
from batman_env.engine.tables import MAX_LINKS
from batman_env.errors import InputError, brief, unknown

VERSION = 1
MAX_SIDE = 1024
MAX_ARCTIC_WORLD = 1024
MAX_NAME = 200
LEVELS = ("sidewalk", "underground")
KEYS = ("name", *LEVELS, "links", "version")

CIRCLE = "o"
MANHOLE = "M"
GRATE = "G"
BATTLE_SPACE = "B"
ARCTIC_WORLD = "P"
NOTHING = "#"
MARKS = {
    typed: mark
    for mark in (".", CIRCLE, *"1234", MANHOLE, GRATE, BATTLE_SPACE, ARCTIC_WORLD, NOTHING)
    for typed in (mark.lower(), mark.upper())
}


class Cell(NamedTuple):
    """A mark on one of the two grids. Rows and columns count from 0."""

    level: str
    row: int
    column: int
    mark: str

    @property
    def place(self) -> str:
        """Where it is, counted from 1 as people do."""
        return f"{self.level} row {self.row + 1}, column {self.column + 1}"


def parse_board_file(
    content: dict[str, Any],
) -> tuple[str, tuple[Cell, ...], tuple[Cell, ...], tuple[tuple[int, int], ...]]:
    """The name, the spaces in reading order, the Arctic World, and the links."""
    version = content.get("version", VERSION)
    if not is_whole(version) or version != VERSION:
        raise InputError(f"this release reads board files of version 1, not {brief(version)}.")
    for key in content:
        if key not in KEYS:
            raise unknown("key", key, KEYS)
    name = content.get("name", "Unnamed board")
    if not isinstance(name, str) or len(name) > MAX_NAME:
        raise InputError(f"name must be text of at most {MAX_NAME} characters, not {brief(name)}.")
    if any(unicodedata.category(letter) == "Cc" or letter in "\ufffe\uffff" for letter in name):
        raise InputError(f"name must be one line with no control characters, not {brief(name)}.")
    if "sidewalk" not in content:
        raise InputError("the sidewalk is missing.")

    cells = [cell for level in LEVELS for cell in _read_grid(level, content.get(level, ""))]
    spaces = tuple(cell for cell in cells if cell.mark != ARCTIC_WORLD)
    arctic_world = tuple(cell for cell in cells if cell.mark == ARCTIC_WORLD)
    if len(spaces) > MAX_SPACES:
        raise InputError(f"it has {len(spaces):,} spaces, and the limit is {MAX_SPACES:,}.")
    if len(arctic_world) > MAX_ARCTIC_WORLD:
        raise InputError(
            f"it has {len(arctic_world):,} marks P, and the limit is {MAX_ARCTIC_WORLD:,}."
        )
    return name, spaces, arctic_world, _read_links(content.get("links", []), len(spaces))


def _read_grid(level: str, grid: object) -> Iterator[Cell]:
    if not isinstance(grid, str):
        raise InputError(f'{level} must be rows of marks between """ and """, not {brief(grid)}.')
    rows = [line.strip() for line in grid.splitlines() if line.strip()]
    if rows and max(len(rows), len(rows[0])) > MAX_SIDE:
        raise InputError(f"{level} has more than the limit of {MAX_SIDE:,} rows or columns.")
    for row, marks in enumerate(rows):
        for column, typed in enumerate(marks):
            cell = Cell(level, row, column, MARKS.get(typed, ""))
            if not cell.mark:
                raise InputError(
                    f"unknown mark {typed!r} at {cell.place}. The marks are . o 1 2 3 4 M G B P #"
                )
            if cell.mark != NOTHING:
                yield cell
        # Indentation is ignored, so a short row could stand anywhere.
        if len(marks) != len(rows[0]):
            raise InputError(
                f"{level} row {row + 1} has {len(marks)} marks, and row 1 has {len(rows[0])}. "
                "Fill the gaps with #."
            )


def _read_links(links: object, spaces: int) -> tuple[tuple[int, int], ...]:
    if not isinstance(links, list):
        raise InputError(f"links must be a list such as [[12, 40]], not {brief(links)}.")
    if len(links) > MAX_LINKS:
        raise InputError(f"it has {len(links):,} links, and the limit is {MAX_LINKS:,}.")
    for link in links:
        if not isinstance(link, list) or len(link) != 2 or not all(map(is_whole, link)):
            raise InputError(f"the link {brief(link)} must be a pair of space numbers.")
        for space in link:
            if not 0 <= space < spaces:
                raise InputError(
                    f"the link {brief(link)} leads to no space: there is no space {brief(space)}, "
                    f"they run from 0 to {spaces - 1}."
                )
        if link[0] == link[1]:
            raise InputError(f"the link {link} joins a space to itself.")
    return tuple(sorted({(min(link), max(link)) for link in links}))
