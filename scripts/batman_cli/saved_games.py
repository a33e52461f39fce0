"""`--save-games`: a folder of records, `game-000000.json` and so on."""

import contextlib
import itertools
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from batman_cli import measuring
from batman_env import files
from batman_env.errors import InputError
from batman_env.evaluation.chunks import seated
from batman_env.evaluation.staging import replacing
from batman_env.game import records

GAME_FILES = [r"game-\d{6,}\.json"]


class GameSaver:
    """`lineup` is the agent, and then the others from its left."""

    def __init__(self, folder: Path, overwrite: bool, lineup: list[records.Seat]) -> None:
        measuring.check_folder(folder, GAME_FILES, overwrite)
        self.folder = self._target = folder
        self.count, self._lineup = 0, lineup

    @contextlib.contextmanager
    def saving(self) -> Iterator[None]:
        """Games that are there already stay until the last new one has been played."""
        if not measuring.matching(self.folder, GAME_FILES):
            yield
            return
        with replacing(self.folder, list(self._earlier_run())) as self._target:
            yield
        if len(there := measuring.matching(self.folder, GAME_FILES)) > self.count:
            written = {_name(number) for number in range(self.count)}
            other = next(path for path in there if path.name not in written)
            warnings.warn(f"{other} is not a game of this run, and was left.", stacklevel=1)

    def save(self, number: int, record: dict[str, Any]) -> None:
        files.write_json(self._target / _name(number), seated(record, self._lineup, number))
        self.count += 1

    def _earlier_run(self) -> Iterator[Path]:
        """A run numbers its games from 0 without a gap. Any other file is the user's."""
        paths = (self.folder / _name(number) for number in itertools.count())
        return filter(_is_record, itertools.takewhile(os.path.exists, paths))


def _name(number: int) -> str:
    return f"game-{number:06}.json"


def _is_record(path: Path) -> bool:
    try:
        content = files.read_json(path)
    except InputError:
        return False
    return isinstance(content, dict) and content.get("format") == records.FORMAT
