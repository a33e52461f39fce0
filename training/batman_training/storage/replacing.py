"""Replacing several files of a folder as one step, which a crash cannot leave half done.

The new files are written to a hidden folder. A list of them, written last, decides: without it the
old files stay, and with it `finish` completes the change, however often it is interrupted.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from batman_env import files

STAGE = ".batman-incoming"
LIST = ".files.json"

OldFiles = Callable[[], Iterable[Path]]


@contextlib.contextmanager
def replacing_files(folder: Path, old: OldFiles, keep: Iterable[Path] = ()) -> Iterator[Path]:
    """Yields where to write. Then those files come into `folder`, and the `old` ones go."""
    stage = folder / STAGE
    stage.mkdir()
    try:
        yield stage
        names = [path.relative_to(stage) for path in _staged(stage)]
        names += [path.relative_to(folder) for path in keep]
        files.write_json(stage / LIST, [name.as_posix() for name in names])
    finally:
        finish(folder, old)


def is_unfinished(folder: Path) -> bool:
    return (folder / STAGE / LIST).is_file()


def finish(folder: Path, old: OldFiles) -> None:
    stage = folder / STAGE
    if stage.is_symlink() or not stage.is_dir():
        return
    if is_unfinished(folder):
        new = files.read_json(stage / LIST)
        for path in old():
            if path.relative_to(folder).as_posix() not in new:
                path.unlink(missing_ok=True)
        for path in _staged(stage):
            target = folder / path.relative_to(stage)
            target.parent.mkdir(exist_ok=True)
            with files.naming(target):
                os.replace(path, target)
    shutil.rmtree(stage)


def _staged(stage: Path) -> list[Path]:
    return [path for path in stage.rglob("*") if path.is_file() and not path.name.startswith(".")]
