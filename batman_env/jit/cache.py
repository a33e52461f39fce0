"""The cache of compiled code. It never serves stale code, and no fault in it is fatal."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import pickle
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.extending import is_jitted

from batman_env.jit import pieces

# A digest of all the source that a compiled function can reach.
#
# Numba checks only the file that a function is written in, so an edit would leave its callers in
# other files stale. A function can reach only what its module imports, directly or not.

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


# The cache of compiled code. It never serves stale code, and no fault in it is fatal.
#
# Each file is named after everything that its code depends on, and begins with a checksum. A file
# that is missing, damaged or cannot be written costs only the time to compile.

try:  # These are not public, so a later Numba may lack them.
    from numba.core.compiler import CompileResult
    from numba.core.runtime import rtsys
    from numba.core.serialize import dumps

    _reduce, _rebuild = CompileResult._reduce, CompileResult._rebuild
    _initialize = rtsys.initialize
    KNOWS_NUMBA = hasattr(numba.njit(lambda: None), "_cache")
except (ImportError, AttributeError):
    KNOWS_NUMBA = False

UNUSED_SECONDS = 7 * 24 * 3600
NAME_LENGTH = 24
CHECKSUM_BYTES = 32


def njit(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """`numba.njit` with these options, and with the cache if it can be had."""
    # The sources are read now, as they are imported: they may be edited before the first call.
    identity = _identity(function)
    if identity is None:
        return numba.njit(**options)(function)
    if function.__closure__:  # Closures share a name, and Numba links cached code by name.
        function.__qualname__ += f"_{identity}"
    if not KNOWS_NUMBA:
        return _with_numbas_cache(function, options, identity)
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = FunctionCache(identity)
    if pieces.KNOWS_NUMBA:
        pieces.Pieces(dispatcher, dispatcher._cache)
    return dispatcher


class FunctionCache:
    """One function's files. Numba calls these methods around each compilation."""

    cache_path = None

    def __init__(self, identity: str) -> None:
        self.identity = identity

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):
            if parts := self.load(signature, context.codegen()):
                # Numba's own cache would import its compiler and SciPy here: 40% of the start.
                _initialize(context)
                return _rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            if not result.library.has_dynamic_globals:  # Those are addresses in this process.
                self.save(signature, result.codegen, _reduce(result))

    def load(self, signature: Any, codegen: Any) -> Any:
        with contextlib.suppress(Exception):
            file = self._file(signature, codegen)
            data = file.read_bytes()
            checksum, payload = data[:CHECKSUM_BYTES], data[CHECKSUM_BYTES:]
            if checksum == _checksum(file, payload):
                with contextlib.suppress(OSError):
                    os.utime(file)
                return pickle.loads(payload)
        return None

    def save(self, signature: Any, codegen: Any, code: Any) -> None:
        with contextlib.suppress(Exception):
            file = self._file(signature, codegen)
            _remove_unused(file.parent)
            payload = dumps(code)
            partial = file.with_suffix(f".{secrets.token_hex(4)}")
            try:
                partial.write_bytes(_checksum(file, payload) + payload)
                os.replace(partial, file)
            finally:
                partial.unlink(missing_ok=True)

    def flush(self) -> None:
        """Numba calls this to drop stale code, and there is none."""

    def _file(self, signature: Any, codegen: Any) -> Path:
        place = folder()
        if place is None or " at 0x" in str(signature):  # A function as an argument has no name.
            raise FileNotFoundError
        return place / _name(self.identity, str(signature), codegen.magic_tuple())  # The CPU.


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


def _identity(function: Any) -> str | None:
    """A name for all that the function's code depends on, or None if that cannot be known."""
    parts = [digest(function.__module__)]
    for cell in function.__closure__ or ():
        value = cell.cell_contents
        if is_jitted(value):
            parts.append(_identity(value.py_func))
        else:
            parts.append(repr(value) if isinstance(value, int | float | str) else None)
    if None in parts:
        return None
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [str(getattr(numba.config, name, None)) for name in ("BOUNDSCHECK", "OPT")]
    place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
    return _name(parts, versions, settings, place)


def _name(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:NAME_LENGTH]


def _checksum(file: Path, payload: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + payload).digest()


def _with_numbas_cache(function: Any, options: dict[str, Any], identity: str) -> Any:
    """The public way. It starts more slowly, and a new folder for each edit keeps it fresh."""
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
def _remove_unused(place: Path) -> None:
    for entry in place.iterdir():
        with contextlib.suppress(OSError):
            ours = re.fullmatch(f"[0-9a-f]{{{NAME_LENGTH}}}", entry.stem)
            if ours and time.time() - entry.stat().st_mtime > UNUSED_SECONDS:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)
