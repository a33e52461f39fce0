"""The save file: a record, with the seat, the opponents and the seed of the dice to come."""

import itertools
import os
from pathlib import Path
from typing import Any, NamedTuple

from batman_env import files
from batman_env.checks import is_whole, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.play.human_game import HumanGame

FORMAT = "batman-save"
VERSION = 1
KEYS = ("format", "version", "seat", "opponents", "seed", "record")


class Saved(NamedTuple):
    """A plain record has no seat, opponents or seed. Only playing the record checks it."""

    record: Any
    seat: int | None = None
    opponents: tuple[str, ...] = ()
    seed: int | None = None


def read_saved(path: files.FilePath) -> Saved:
    """A save file or a plain record."""
    content = files.read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        return Saved(content)
    try:
        return _parse(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def save(human_game: HumanGame) -> Path:
    """To the game's own file, or else to a new one. A finished game is saved as a plain record."""
    content = human_game.game.record()
    if not human_game.game.is_over:
        values = (FORMAT, VERSION, human_game.seat, human_game.opponents, human_game.seed, content)
        content = dict(zip(KEYS, values, strict=True))
    path = human_game.file or _free_name()
    files.write_json(path, content)
    human_game.file = path
    return path


def _free_name() -> Path:
    names = (f"batman-game-{number}.json" for number in itertools.count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


def _parse(content: dict[str, Any]) -> Saved:
    version = content.get("version")
    if not is_whole(version) or version != VERSION:
        raise InputError(f"this release reads saves of version {VERSION}, not {brief(version)}.")
    for key in content:
        if key not in KEYS:
            raise unknown("key", key, KEYS)
    for key in KEYS:
        if key not in content:
            raise InputError(f"the save has no {key!r}.")
    opponents = content["opponents"]
    names = opponents if isinstance(opponents, list) else []
    if not 1 <= len(names) <= 3 or not all(isinstance(name, str) for name in names):
        raise InputError(f"opponents must be a list of 1 to 3 names, not {brief(opponents)}.")
    seat = whole_number("seat", content["seat"], 0, len(names))
    return Saved(content["record"], seat, tuple(names), whole_number("seed", content["seed"], 0))
