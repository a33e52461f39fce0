"""The options of a game, the record that the engine reads them from, and their config file."""

import functools
import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batman_env import files
from batman_env.checks import flag, is_whole, one_of, whole_number
from batman_env.engine.state import EMBLEMS, MAX_PLAYERS, Face
from batman_env.engine.tables import NO_CIRCLE, NO_MANHOLE, NO_WAY, TABLES, measure_distances
from batman_env.errors import InputError, brief, unknown
from batman_env.files import FilePath
from batman_env.forms.form import V0
from batman_env.game.board import Board

MAX_COUNT = 1_000_000_000  # of turns and of explosions: the state holds them in 32 bits
CONFIG_VERSION = 1


@dataclass(frozen=True, init=False, repr=False)
class Rules:
    """The options of a game, checked. A `Rules` never changes: `replace` makes another.

    Args:
        num_players: 2, 3 or 4.
        board: a `Board`, or the path of a board file. None is the default board.
        battle_die: how many of its six faces show a bat (a win), Catwoman (a loss) and an
            umbrella (a loss and an explosion).
        emblems_needed: the emblems that a player must hold to announce, from 0 to 11. None means
            5 with two players, and 3 with more.
        explosions: the number of explosions at which The Penguin wins, and every player loses.
        climb_up: whether a shaft can be climbed from the sewer to the street.
        free_for_all: what follows a player's first lost battle against The Penguin. With "roll"
            each other player may battle him at once. With "race" everyone may from then on go to
            a Battle Space and battle him, announced or not.
        max_turns: after so many turns the game is cut off, and nobody wins.
        **misspelt: any other name is refused, with the nearest one as advice.

    Example:
        >>> Rules(num_players=2, explosions=8).emblems_to_announce
        5
    """

    num_players: int
    board: Board
    battle_die: tuple[int, int, int]
    emblems_needed: int | None
    explosions: int
    climb_up: bool
    free_for_all: str
    max_turns: int

    def __init__(
        self,
        num_players: int = 4,
        board: Board | FilePath | None = None,
        battle_die: Sequence[int] = (3, 2, 1),
        emblems_needed: int | None = None,
        explosions: int = 6,
        climb_up: bool = True,
        free_for_all: str = "roll",
        max_turns: int = 1000,
        **misspelt: Any,
    ) -> None:
        if misspelt:
            raise unknown("option", next(iter(misspelt)), OPTIONS)
        if emblems_needed is not None:
            emblems_needed = whole_number("emblems_needed", emblems_needed, 0, EMBLEMS)
        self.__dict__.update(
            num_players=whole_number("num_players", num_players, 2, MAX_PLAYERS),
            board=_checked_board(board),
            battle_die=_checked_die(battle_die),
            emblems_needed=emblems_needed,
            explosions=whole_number("explosions", explosions, 1, MAX_COUNT),
            climb_up=flag("climb_up", climb_up),
            free_for_all=one_of("free_for_all", free_for_all, ("roll", "race")),
            max_turns=whole_number("max_turns", max_turns, 1, MAX_COUNT),
        )
        if not self.climb_up:
            try:
                self.board.check_ways(climb_up=False)
            except InputError as error:
                raise InputError(f"With climb_up off, on {self.board.name!r} {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return self.options()  # The tables are large, and quick to build again.

    def __deepcopy__(self, _memo: object) -> "Rules":
        return self

    def __repr__(self) -> str:
        shown = {"num_players", *self.differences(Rules(self.num_players))}
        return f"Rules({', '.join(f'{n}={getattr(self, n)!r}' for n in OPTIONS if n in shown)})"

    def options(self) -> dict[str, Any]:
        """The keywords that make these rules again, for any function that takes `**rules`."""
        return {name: getattr(self, name) for name in OPTIONS}

    def replace(self, **changes: Any) -> "Rules":
        """These rules with some options changed. `changes` are arguments of `Rules`."""
        return Rules(**self.options() | changes)

    def to_json(self) -> dict[str, Any]:
        """The options as plain data, with the board's text unless it is the default board."""
        data = self.options() | {"battle_die": list(self.battle_die), "board": self.board.text}
        if self.board == Board.default() and self.board.name == Board.default().name:
            del data["board"]
        return data

    @staticmethod
    def from_json(data: object) -> "Rules":
        """The rules that `to_json` wrote as `data`. The board is a text there, never a path."""
        if not isinstance(data, Mapping):
            raise InputError(f"rules must be a table of options, not {brief(data)}.")
        for name in data:
            if name not in OPTIONS:
                raise unknown("option", name, OPTIONS)
        text = data.get("board")
        if text is not None and not isinstance(text, str):
            raise InputError(f"board must be a board file's text, not {brief(text)}.")
        return Rules(**{**data, "board": None if text is None else Board.from_text(text)})

    def differences(self, other: "Rules") -> list[str]:
        """The names of the options that differ in effect from those of `other`."""
        differ = [name for name in OPTIONS if getattr(self, name) != getattr(other, name)]
        if self.emblems_to_announce == other.emblems_to_announce and "emblems_needed" in differ:
            differ.remove("emblems_needed")
        return differ

    @property
    def emblems_to_announce(self) -> int:
        """`emblems_needed`, or its default for this number of players."""
        if self.emblems_needed is not None:
            return self.emblems_needed
        return 5 if self.num_players == 2 else 3

    @property
    def starts(self) -> tuple[int, ...]:
        """Each seat's Start. Two players sit opposite each other, on Starts 1 and 3."""
        starts = self.board.starts
        return starts[::2] if self.num_players == 2 else starts[: self.num_players]

    @property
    def yes(self) -> int:
        """The action YES. The actions below it are the spaces."""
        return self.board.spaces

    @property
    def no(self) -> int:
        """The action NO, which is the last one."""
        return self.board.spaces + 1

    @functools.cached_property
    def num_actions(self) -> int:
        """One for each space, and YES and NO."""
        return self.board.spaces + 2

    @property
    def observation_layout(self) -> dict[str, slice]:
        """The parts of `batman_v0`'s vector. Each environment has the layout of its own."""
        return dict(V0.on(self).layout)

    @functools.cached_property
    def observation_size(self) -> int:
        """The length of `batman_v0`'s vector."""
        return V0.on(self).size

    @functools.cached_property
    def tables(self) -> np.ndarray:
        """These rules as the engine reads them. They are internal, and cannot be written to."""
        return build_tables(
            self.board,
            self.climb_up,
            self.starts,
            self.battle_die,
            players=self.num_players,
            emblems_needed=self.emblems_to_announce,
            explosions=self.explosions,
            max_turns=self.max_turns,
            race=self.free_for_all == "race",
            yes=self.yes,
            no=self.no,
        )


OPTIONS = tuple(option.name for option in fields(Rules))


class _NotGiven(int):
    """A default that reads as its number in a signature, and yields to `rules=`."""


DEFAULT_PLAYERS: int = _NotGiven(inspect.signature(Rules).parameters["num_players"].default)


def checked_rules(rules: object, options: Mapping[str, Any], others: Iterable[str] = ()) -> Rules:
    """The rules of a function that takes `rules=` and single options, which override it.

    `others` are the function's own arguments, since a misspelt name may be one of those.
    """
    if rules is not None and not isinstance(rules, Rules):
        raise InputError(f"rules must be a Rules object, not {brief(rules)}.")
    given = {name: value for name, value in options.items() if not isinstance(value, _NotGiven)}
    for name in given:
        if name not in OPTIONS:
            raise unknown("option", name, (*OPTIONS, "rules", *others))
    if rules is None:
        return Rules(**given)
    return rules.replace(**given) if given else rules


def _checked_board(board: object) -> Board:
    if board is None:
        return Board.default()
    if isinstance(board, Board):
        return board
    if isinstance(board, str | os.PathLike):
        return Board.load(board)
    raise InputError(f"board must be a board file's path or a Board, not {brief(board)}.")


def _checked_die(faces: Any) -> tuple[int, int, int]:
    listed = isinstance(faces, tuple | list) or (isinstance(faces, np.ndarray) and faces.ndim == 1)
    if listed and len(faces) == 3 and all(is_whole(count) and count >= 0 for count in faces):
        bats, catwomen, umbrellas = map(int, faces)
        if bats + catwomen + umbrellas == 6:
            return bats, catwomen, umbrellas
    raise InputError(
        "battle_die must be three counts (bat, Catwoman, umbrella) that add up to 6, "
        f"such as (3, 2, 1), not {brief(faces)}."
    )


@functools.lru_cache(maxsize=16)
def build_tables(
    board: Board, climb_up: bool, starts: tuple[int, ...], battle_die: tuple[int, ...], **plain: int
) -> np.ndarray:
    """The record that the engine reads. `plain` options go into the fields of their names."""
    memory = np.zeros(TABLES.itemsize, np.uint8)
    tables = memory.view(TABLES)[0]
    spaces = board.spaces

    for name, value in plain.items():
        tables[name] = value
    tables["battle_die"] = np.repeat(list(Face), battle_die)
    tables["start"][: len(starts)] = starts
    tables["spaces"] = spaces
    tables["words"] = (spaces + 63) // 64
    tables["circles"] = len(board.circles)
    tables["circle_space"][: len(board.circles)] = board.circles
    tables["circle_at"][:] = NO_CIRCLE
    tables["circle_at"][list(board.circles)] = range(len(board.circles))
    tables["is_battle_space"][list(board.battle_spaces)] = True
    tables["is_manhole"][[manhole for manhole, _ in board.shafts]] = True
    tables["is_underground"][:spaces] = [cell.level == "underground" for cell in board.cells]

    ways_by_space = board.ways(climb_up)
    ways = [way for from_space in ways_by_space for way in from_space]
    tables["first_way"][1 : spaces + 1] = np.cumsum([len(each) for each in ways_by_space])
    tables["way_to"][: len(ways)] = [way.target for way in ways]
    tables["way_manhole"][: len(ways)] = [
        NO_MANHOLE if way.manhole is None else way.manhole for way in ways
    ]
    measure_distances(memory)

    distances = tables["distances"][: spaces * spaces].reshape(spaces, spaces)
    to_penguin = distances[:, list(board.battle_spaces)].min(axis=1)
    tables["penguin_distance"][:spaces] = to_penguin
    tables["farthest_from_penguin"] = to_penguin[to_penguin < NO_WAY].max()
    memory.flags.writeable = False  # All games of these rules share it.
    return memory.view()


class Config(NamedTuple):
    """A config file: the rules' options, and a `[train]` table. See `docs/formats.md`."""

    options: dict[str, Any]  # only the rules' options that were given
    train: dict[str, Any]  # checked by the trainer
    source: Path | None = None

    @property
    def rules(self) -> Rules:
        return Rules(**self.options)


def read_config(path: FilePath) -> Config:
    content = files.read_toml(path)
    try:
        return _parse_config(content, Path(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse_config(content: dict[str, Any], path: Path) -> Config:
    version = content.pop("version", CONFIG_VERSION)
    if not is_whole(version) or version != CONFIG_VERSION:
        raise InputError(
            f"this release reads configs of version {CONFIG_VERSION}, not {brief(version)}."
        )
    train, rules_table = content.pop("train", {}), content.pop("rules", {})
    for name, table in (("train", train), ("rules", rules_table)):
        if not isinstance(table, dict):
            raise InputError(f"{name} must be a table, [{name}], not {brief(table)}.")

    options: dict[str, Any] = {}
    for typed, value in (*content.items(), *rules_table.items()):
        name = "num_players" if typed == "players" else typed  # as the flag is spelt
        if name not in OPTIONS:
            raise unknown("option", typed, (*OPTIONS, "rules", "train", "version"))
        if name in options:
            raise InputError(f"{name} is given twice.")
        options[name] = value
    if isinstance(options.get("board"), str):
        options["board"] = path.parent / options["board"]
    Rules(**options)
    return Config(options, train, path)
