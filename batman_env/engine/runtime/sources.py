"""A digest of all the source that a compiled function can reach.

Numba checks only the file that a function is written in, so an edit would leave its callers in
other files stale. A function can reach only what its module imports, directly or not.
"""

import functools
import hashlib
import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path

PACKAGES = ("batman_env", "batman_training")
# Parsing the files would add a tenth to the time that it takes to start.
IMPORT = re.compile(r"^ *(?:from (\S+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


@functools.cache
def digest(module: str) -> str | None:
    """None if the module is not ours, or if its source cannot be read."""
    try:
        texts = [(name, _read(name)) for name in sorted(reachable(module))]
    except OSError:
        return None
    return hashlib.sha256(repr(texts).encode()).hexdigest() if texts else None


def reachable(module: str) -> set[str]:
    """The module, and those of ours that it imports, directly or not."""
    found: set[str] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in found and name.partition(".")[0] in PACKAGES:
            found.add(name)
            waiting += _read(name)[1]
    return found


@functools.cache
def _read(module: str) -> tuple[str, tuple[str, ...]]:
    """The digest of one file, and the modules that it imports."""
    path = _path(module)
    text = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
    return hashlib.sha256(text.encode()).hexdigest(), tuple(_imports(text))


def _imports(text: str) -> Iterator[str]:
    for origin, names, whole in IMPORT.findall(text):
        if origin.partition(".")[0] not in PACKAGES or not _path(origin).is_dir():
            yield origin or whole
            continue
        # A package's `__init__` counts only if it is asked for a name that is not a module.
        for name in re.findall(r"(\w+)(?: as \w+)?", re.sub("#.*", "", names)):
            path = _path(origin) / name
            yield (
                f"{origin}.{name}" if path.is_dir() or path.with_suffix(".py").exists() else origin
            )


@functools.cache
def _path(module: str) -> Path:
    package, *inside = module.split(".")
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise FileNotFoundError(package)
    return Path(spec.origin).parent.joinpath(*inside)
