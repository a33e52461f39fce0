"""The cache of compiled code. It never serves stale code, and no fault in it is fatal.

Each file is named after everything that its code depends on, and begins with a checksum. A file
that is missing, damaged or cannot be written costs only the time to compile.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.extending import is_jitted

UNUSED_SECONDS = 7 * 24 * 3600
NAME_LENGTH = 24
CHECKSUM_BYTES = 32


def read(*key: object) -> bytes | None:
    """What was written under this key, if it is there and whole."""
    with contextlib.suppress(OSError):
        if place := folder():
            file = place / _name(*key)
            data = file.read_bytes()
            checksum, payload = data[:CHECKSUM_BYTES], data[CHECKSUM_BYTES:]
            if checksum == _checksum(file, payload):
                with contextlib.suppress(OSError):
                    os.utime(file)
                return payload
    return None


def write(payload: bytes, *key: object) -> None:
    with contextlib.suppress(OSError):
        if place := folder():
            _remove_unused(place)
            file = place / _name(*key)
            partial = file.with_suffix(f".{secrets.token_hex(4)}")
            try:
                partial.write_bytes(_checksum(file, payload) + payload)
                os.replace(partial, file)
            finally:
                partial.unlink(missing_ok=True)


def with_numbas_cache(function: Any, options: dict[str, Any], identity: str) -> Any:
    """Numba's own cache starts more slowly. A new folder for each edit keeps it fresh."""
    users_setting = numba.config.CACHE_DIR
    try:
        if place := folder():
            (place / identity).mkdir(exist_ok=True)
            os.utime(place / identity)
            _remove_unused(place)
            numba.config.CACHE_DIR = str(place / identity)  # Numba reads it when it decorates.
            return numba.njit(cache=True, **options)(function)
    except (OSError, RuntimeError):
        pass
    finally:
        numba.config.CACHE_DIR = users_setting
    return numba.njit(**options)(function)


@functools.cache
def folder() -> Path | None:
    """The first place for the cache that can be written, or None to go without."""
    for place in _places():
        with contextlib.suppress(OSError, ValueError):
            place.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=place).close()
            return place.absolute()
    return None


def _places() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen) / "batman-env"
    yield Path(__file__).parent / "__pycache__" / "compiled"
    with contextlib.suppress(Exception):  # There may be no home.
        yield platformdirs.user_cache_path("batman-env") / "compiled"


@functools.cache
def _remove_unused(place: Path) -> None:
    for entry in place.iterdir():
        with contextlib.suppress(OSError):
            ours = re.fullmatch(f"[0-9a-f]{{{NAME_LENGTH}}}", entry.stem)
            if ours and time.time() - entry.stat().st_mtime > UNUSED_SECONDS:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)


def _name(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:NAME_LENGTH]


def _checksum(file: Path, payload: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + payload).digest()


# Numba checks only the file that a function is written in, so an edit would leave its callers in
# other files stale. A function can reach only what its module imports, directly or not.

PACKAGES = ("batman_env", "batman_training")
# Parsing the files would add a tenth to the time that it takes to start.
IMPORT = re.compile(r"^ *(?:from (\S+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


def identity_of(function: Any) -> str | None:
    """A name for all that the function's code depends on, or None if that cannot be known."""
    parts = [digest(function.__module__)]
    for cell in function.__closure__ or ():
        value = cell.cell_contents
        if is_jitted(value):
            parts.append(identity_of(value.py_func))
        else:
            parts.append(repr(value) if isinstance(value, int | float | str) else None)
    if None in parts:
        return None
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [str(getattr(numba.config, name, None)) for name in ("BOUNDSCHECK", "OPT")]
    place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
    return _name(parts, versions, settings, place)


@functools.cache
def digest(module: str) -> str | None:
    """A hash of the source that a module reaches. None if that is not ours, or cannot be read."""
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
