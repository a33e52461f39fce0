"""Replacing a set of files only once all the new ones exist."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(folder: Path, earlier: Iterable[Path]) -> Iterator[Path]:
    """Yields an empty folder to write into. If the block fails, `folder` stays as it was.

    Otherwise the new files move into `folder`, and those of `earlier` that are left over go.
    """
    folder.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder))
    try:
        yield stage
        names = sorted(os.listdir(stage))
        for name in names:
            if (folder / name).is_dir():
                raise IsADirectoryError(f"{folder / name} is a folder, and cannot be replaced.")
        for name in names:
            os.replace(stage / name, folder / name)
        for path in set(earlier) - {folder / name for name in names}:
            path.unlink(missing_ok=True)
    except OSError as error:
        if error.filename and Path(error.filename).parent == stage:
            error.filename = os.fspath(folder / Path(error.filename).name)
        raise
    finally:
        shutil.rmtree(stage, ignore_errors=True)
