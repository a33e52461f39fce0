"""Random boards in the manner of Gotham City: streets above, and sewers round the Arctic World.

A board is fair because it is symmetric: a quarter turn, or a mirror, takes any Start to any other.
A place is (x, y) from the centre. People publish seeds, so the board of a seed must never change.
"""

import itertools
from collections.abc import Iterable
from typing import TypeVar

from batman_env.errors import brief
from batman_env.game.board_file import (
    ARCTIC_WORLD,
    BATTLE_SPACE,
    CIRCLE,
    GRATE,
    MANHOLE,
    NOTHING,
    VERSION,
)
from batman_env.game.seeds import derive_seed

T = TypeVar("T", int, tuple[int, int])
Place = tuple[int, int]
Level = dict[Place, str]

PLAIN = "."
SPACES = range(72, 129)


class _NoRoomError(Exception):
    """This draft cannot be finished, so another is begun."""


def generate_text(seed: int) -> str:
    """The board file of a seed."""
    for attempt in itertools.count():
        try:
            sidewalk, underground = _Draft(derive_seed(seed, "board", attempt)).draw()
            break
        except _NoRoomError:
            continue
    return (
        f'version = {VERSION}\nname = "Generated board {brief(seed)}"\n\n'
        f'sidewalk = """\n{sidewalk}\n"""\n\nunderground = """\n{underground}\n"""\n'
    )


class _Draft:
    def __init__(self, seed: int) -> None:
        self.seed, self.draws = seed, 0
        self.turns = self.pick((0, 1))  # by quarter turns, or else by two mirrors
        self.right = self.pick((4, 5, 6))
        self.bottom = self.right if self.turns else self.pick((3, 4, 5))

    def pick(self, choices: Iterable[T]) -> T:
        """By a hash, since NumPy and Python may change their generators."""
        ordered = sorted(choices)
        if not ordered:
            raise _NoRoomError
        self.draws += 1
        return ordered[derive_seed(self.seed, self.draws) % len(ordered)]

    def images(self, place: Place) -> list[Place]:
        """The place and its three twins, in order round the centre."""
        x, y = place
        if self.turns:
            return [(x, y), (-y, x), (-x, -y), (y, -x)]
        return [(x, y), (-x, y), (-x, -y), (x, -y)]

    def draw(self) -> tuple[str, str]:
        """The two grids."""
        shore_x = self.pick(range(2, min(self.right - 1, 4)))
        shore_y = shore_x if self.turns else self.pick(range(1, min(self.bottom - 1, 3)))
        ice = _rectangle(shore_x - 1, shore_y - 1)
        shore = _rectangle(shore_x, shore_y) - ice
        sidewalk = self.thin_out(self.streets(self.right, self.bottom), keep=set())
        underground = self.thin_out(self.streets(shore_x, shore_y) - ice, keep=shore)
        if len(sidewalk) + len(underground) not in SPACES:
            raise _NoRoomError

        beside_ice = {place for place in shore if _beside(place) & ice}
        self.mark(underground, beside_ice, BATTLE_SPACE * 4, apart=2)
        for _ in range(self.pick((1, 1, 2))):
            both = _free(sidewalk) & _free(underground) - shore
            for place in self.mark(sidewalk, both, MANHOLE * 4, apart=4):
                underground[place] = GRATE
        self.mark(sidewalk, _free(sidewalk), "1234", apart=6)
        fours, fours_above = self.pick((6, 6, 7, 8)), self.pick((2, 3, 4))
        for level in [sidewalk] * fours_above + [underground] * (fours - fours_above):
            lonely = {p for p in _free(level) if CIRCLE not in map(level.get, _beside(p))}
            self.mark(level, lonely, CIRCLE * 4, apart=2)
        return self.grid(sidewalk), self.grid(underground | dict.fromkeys(ice, ARCTIC_WORLD))

    def streets(self, column: int, row: int) -> set[Place]:
        """A lattice that has the board's edge, this column and this row among its lines."""
        columns = self.lines({column, self.right})
        rows = columns if self.turns else self.lines({row, self.bottom})
        whole = _rectangle(self.right, self.bottom)
        return {(x, y) for x, y in whole if abs(x) in columns or abs(y) in rows}

    def lines(self, chosen: set[int]) -> set[int]:
        """Add lines until no more fit. Two lines never touch."""
        while room := [n for n in range(max(chosen)) if not chosen & {n - 1, n, n + 1}]:
            chosen.add(self.pick(room))
        return chosen

    def thin_out(self, places: set[Place], keep: set[Place]) -> Level:
        """Close streets at random, while the level stays in one piece and has no dead end."""
        wanted = self.pick(range(32, 65))
        for _ in range(30):
            if len(places) <= wanted:
                break
            left = places - set(self.images(self.pick(places)))
            while ends := {place for place in left if len(_beside(place) & left) < 2}:
                left -= ends
            if len(left) >= 28 and keep <= left and _is_one_piece(left):
                places = left
        return dict.fromkeys(places, PLAIN)

    def mark(self, level: Level, places: set[Place], marks: str, apart: int) -> list[Place]:
        """Mark one of the places and its twins, which must be at least `apart` from each other."""
        roomy = (place for place in places if _least_gap(self.images(place)) >= apart)
        chosen = self.images(self.pick(roomy))
        level.update(zip(chosen, marks, strict=True))
        return chosen

    def grid(self, level: Level) -> str:
        columns, rows = range(-self.right, self.right + 1), range(-self.bottom, self.bottom + 1)
        return "\n".join("".join(level.get((x, y), NOTHING) for x in columns) for y in rows)


def _rectangle(right: int, bottom: int) -> set[Place]:
    return set(itertools.product(range(-right, right + 1), range(-bottom, bottom + 1)))


def _beside(place: Place) -> set[Place]:
    x, y = place
    return {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)}


def _free(level: Level) -> set[Place]:
    return {place for place, mark in level.items() if mark == PLAIN}


def _least_gap(places: list[Place]) -> int:
    return min(abs(a[0] - b[0]) + abs(a[1] - b[1]) for a, b in itertools.combinations(places, 2))


def _is_one_piece(places: set[Place]) -> bool:
    unreached = set(places)
    frontier = [unreached.pop()]
    while frontier:
        found = _beside(frontier.pop()) & unreached
        unreached -= found
        frontier += found
    return not unreached
