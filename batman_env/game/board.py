"""A board: its spaces and the ways between them, read from a board file."""

import functools
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from batman_env import files
from batman_env.checks import whole_number
from batman_env.engine.state import CHIPS, MAX_PLAYERS
from batman_env.errors import InputError, brief
from batman_env.game.board_file import (
    BATTLE_SPACE,
    CIRCLE,
    GRATE,
    LEVELS,
    MANHOLE,
    Cell,
    parse_board_file,
)
from batman_env.game.board_generator import generate_text


class Way(NamedTuple):
    """One step from a space. A shaft names the manhole on top of it."""

    target: int
    manhole: int | None = None


@dataclass(frozen=True, init=False, repr=False)
class Board:
    """The map that a game is played on: its spaces, numbered from 0, and the ways between them.

    Make one with `Board.default()`, `Board.generate(seed)`, `Board.load(path)` or
    `Board.from_text(text)`, and pass it as `board=`. Two boards are equal when their maps are,
    whatever their names.

    Args:
        text: What a board file holds. `docs/formats.md` describes the format.
        source: What error messages call the text.

    Attributes:
        name: The name that the file gives it.
        text: The board's file, ready to be saved.
        cells: Each space's level, row, column and mark.
        links: The pairs of spaces that are joined though they do not touch.
    """

    name: str = field(compare=False)
    text: str = field(compare=False)
    cells: tuple[Cell, ...]  # one for each space, by its number
    links: tuple[tuple[int, int], ...]
    arctic_world: tuple[Cell, ...] = field(compare=False)

    def __init__(self, text: str, source: str = "the board") -> None:
        """A board is only ever made from its text, so that none goes unchecked."""
        if not isinstance(text, str):
            raise InputError(f"Expected a board file's text, not {brief(text)}.")
        text = files.plain_text(text)
        content = files.parse_toml(text, source)
        try:
            name, spaces, arctic_world, links = parse_board_file(content)
            self.__dict__.update(
                name=name, text=text, cells=spaces, links=links, arctic_world=arctic_world
            )
            self._check_marks()
            self.check_ways(climb_up=True)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    @staticmethod
    @functools.cache
    def default() -> "Board":
        """Gotham City, which has 84 spaces."""
        text = resources.files("batman_env.game").joinpath("gotham.toml").read_text("utf-8")
        return Board.from_text(text, "gotham.toml")

    @staticmethod
    def generate(seed: int) -> "Board":
        """A random board of 72 to 128 spaces, which looks the same from each of the four Starts.

        Args:
            seed: A whole number of 0 or more. It gives the same board on every machine.
        """
        return Board(generate_text(whole_number("seed", seed, 0)))

    @staticmethod
    def load(path: files.FilePath) -> "Board":
        """Read and check the board file at `path`."""
        return Board.from_text(files.read_text(path, files.MAX_TOML_BYTES), str(Path(path)))

    @staticmethod
    def from_text(text: str, source: str = "the board") -> "Board":
        """Read and check the `text` of a board file. Error messages call it `source`."""
        return Board(text, source)

    def __repr__(self) -> str:
        return f"<Board {self.name!r}, {self.spaces} spaces>"

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def spaces(self) -> int:
        """The number of spaces."""
        return len(self.cells)

    @functools.cached_property
    def starts(self) -> tuple[int, ...]:
        """The spaces of Starts 1 to 4."""
        return tuple(self._marked(str(start))[0] for start in range(1, MAX_PLAYERS + 1))

    @functools.cached_property
    def circles(self) -> tuple[int, ...]:
        """The spaces where a chip may lie."""
        return self._marked(CIRCLE)

    @functools.cached_property
    def battle_spaces(self) -> tuple[int, ...]:
        """The spaces from which a player can battle The Penguin."""
        return self._marked(BATTLE_SPACE)

    @functools.cached_property
    def shafts(self) -> tuple[tuple[int, int], ...]:
        """Each manhole with its grate."""
        return tuple(zip(self._marked(MANHOLE), self._marked(GRATE), strict=True))

    @functools.cached_property
    def fingerprint(self) -> str:
        """A short name for the map, the same however its file is laid out."""
        plain = [tuple(cell) for cell in self.cells], self.links
        return hashlib.sha256(repr(plain).encode()).hexdigest()[:16]

    @property
    def edges(self) -> np.ndarray:
        """The ways as a new int64 array of shape (2, ways), for a graph network.

        Row 0 holds where each way begins and row 1 where it ends, as in PyTorch Geometric's
        `edge_index`. Each way is there in both directions, also the climb up a manhole.
        """
        pairs = [(space, way.target) for space, ways in enumerate(self.ways()) for way in ways]
        return np.array(pairs, np.int64).T.copy()

    def ways(self, climb_up: bool = True) -> list[list[Way]]:
        """For each space, the steps that lead from it. Grates lead up only with `climb_up`."""
        ways: list[list[Way]] = [[] for _ in self.cells]
        for one, other in sorted({*self._touching(), *self.links}):
            ways[one].append(Way(other))
            ways[other].append(Way(one))
        for manhole, grate in self.shafts:
            ways[manhole].append(Way(grate, manhole))
            if climb_up:
                ways[grate].append(Way(manhole, manhole))
        return ways

    def check_ways(self, climb_up: bool) -> None:
        """Raise `InputError` unless each Start leads to every space, given `climb_up`."""
        ways = self.ways(climb_up)
        for number, start in enumerate(self.starts, 1):
            reached, frontier = {start}, [start]
            while frontier:
                found = {way.target for way in ways[frontier.pop()]} - reached
                reached |= found
                frontier += found
            if len(reached) < self.spaces:
                space = min(set(range(self.spaces)) - reached)
                place = self.cells[space].place
                raise InputError(f"no way leads from Start {number} to space {space} ({place}).")

    def _marked(self, mark: str) -> tuple[int, ...]:
        return tuple(space for space, cell in enumerate(self.cells) if cell.mark == mark)

    def _touching(self) -> Iterator[tuple[int, int]]:
        numbers = {cell[:3]: space for space, cell in enumerate(self.cells)}
        for (level, row, column), space in numbers.items():
            for beside in ((level, row, column + 1), (level, row + 1, column)):
                if beside in numbers:
                    yield space, numbers[beside]

    def _check_marks(self) -> None:
        for start in range(1, MAX_PLAYERS + 1):
            found = [self.cells[space].place for space in self._marked(str(start))]
            if not found:
                raise InputError(f"Start {start} is missing: mark one space with {start}.")
            if len(found) > 1:
                raise InputError(f"Start {start} is marked twice: at {found[0]} and {found[1]}.")
        if len(self.circles) < CHIPS:
            raise InputError(
                f"too few circles: the {CHIPS} chips need {CHIPS} spaces marked o, "
                f"and there are {len(self.circles)}."
            )
        if not self.battle_spaces:
            raise InputError("there is no Battle Space: mark at least one space with B.")

        sidewalk, underground = LEVELS
        cells = set(self.cells)
        for cell in self.cells:
            if cell.mark == MANHOLE and cell.level != sidewalk:
                raise InputError(f"the manhole at {cell.place} belongs on the sidewalk.")
            if cell.mark == GRATE and cell.level != underground:
                raise InputError(f"the grate at {cell.place} belongs underground.")
            if cell.mark == MANHOLE and cell._replace(level=underground, mark=GRATE) not in cells:
                raise InputError(f"the manhole at {cell.place} has no grate (G) under it.")
            if cell.mark == GRATE and cell._replace(level=sidewalk, mark=MANHOLE) not in cells:
                raise InputError(f"the grate at {cell.place} has no manhole (M) above it.")
