"""The save file: a record, with the seat, the opponents and the seed of the dice to come."""

import itertools
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from batman_env import files
from batman_env.checks import is_whole, whole_number
from batman_env.errors import InputError, brief, unknown

FORMAT = "batman-save"
VERSION = 1
KEYS = ("format", "version", "seat", "opponents", "seed", "record")


class Saved(NamedTuple):
    """A plain record has no seat, opponents or seed. Only playing the record checks it."""

    record: Any
    seat: int | None = None
    opponents: tuple[str, ...] = ()
    seed: int | None = None

    def content(self) -> Any:
        """What the file holds."""
        if self.seed is None:
            return self.record
        values = (FORMAT, VERSION, self.seat, [*self.opponents], self.seed, self.record)
        return dict(zip(KEYS, values, strict=True))


def read_saved(path: files.FilePath) -> Saved:
    """A save file or a plain record."""
    content = files.read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        return Saved(content)
    try:
        return _parse(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class SaveFile:
    """Where one game is kept. It never replaces anything but that game's own last save.

    The file is `wanted`. If that is taken, or changed by someone else, a number joins its name.
    With `resumed`, what `wanted` holds now is the game's own.
    """

    def __init__(self, wanted: Path | None = None, resumed: bool = False) -> None:
        self.path = wanted if resumed else None  # None until it is written
        self._wanted = wanted
        self._ours = self._on_disk()
        self._writing = threading.Lock()  # A server may stop while another thread saves.

    def write(self, saved: Saved) -> Path:
        with self._writing:
            path = self.path
            if path is None or self._on_disk() not in (None, self._ours):
                path = next(name for name in self._names() if not os.path.lexists(name))
            files.write_json(path, saved.content())
            self.path = path
            self._ours = self._on_disk()
            return path

    def rescue(self, saved: Saved) -> Path:
        """A last resort: a new folder among the system's temporary files."""
        path = Path(tempfile.mkdtemp(prefix="batman-"), "batman-game-1.json")
        files.write_json(path, saved.content())
        return path

    def _names(self) -> Iterator[Path]:
        wanted = self._wanted
        if wanted is None:
            return (Path(f"batman-game-{number}.json") for number in itertools.count(1))
        numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
        return itertools.chain([wanted], numbered)

    def _on_disk(self) -> bytes | None:
        return self.path.read_bytes() if self.path and self.path.is_file() else None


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
