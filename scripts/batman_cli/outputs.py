"""The `--out` file of the commands that draw."""

import os
from pathlib import Path

from batman_env.errors import InputError


def kind_of(out: Path, kinds: tuple[str, ...], source: Path | None) -> str:
    """The file's ending, checked before any work is done."""
    if out.suffix.lower() not in kinds:
        raise InputError(f"{out}: --out must end in {' or '.join(kinds)}.")
    if source is not None and os.path.realpath(out) == os.path.realpath(source):
        raise InputError(f"{out}: --out would replace the file that it is made from.")
    return out.suffix.lower()
