"""The `compiled` decorator, and a cache that cannot serve stale code.

Numba checks only the file that a function is written in, so an edit leaves callers in other files
stale. Here the cache folder is named after all the sources that a function can call: the engine's,
and those in the function's own folder.
"""

import functools
import hashlib
import inspect
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import caching, config, runtime

F = TypeVar("F", bound=Callable[..., Any])

ENGINE = Path(__file__).parents[1]
UNUSED_CACHE_SECONDS = 7 * 24 * 3600


def compiled(function: F) -> F:
    """Compile a function that allocates nothing, and so needs no reference counts and no GIL."""
    folder = cache_folder(Path(inspect.getfile(function)).parent)
    compile_ = numba.njit(
        cache=folder is not None,
        nogil=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        forceinline=True,
        _nrt=False,
    )
    # Numba reads this setting once, when it decorates.
    settings: Any = config
    users_setting, settings.CACHE_DIR = settings.CACHE_DIR, str(folder or "")
    try:
        dispatcher = compile_(function)
    finally:
        settings.CACHE_DIR = users_setting
    cache = getattr(dispatcher, "_cache", None)
    if type(cache) is caching.FunctionCache and hasattr(cache, "_load_overload"):
        cache.__class__ = _QuickCache
    return dispatcher


class _QuickCache(caching.FunctionCache):
    """Loads compiled code without first importing Numba's compiler and SciPy: 40% of the start."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        runtime.rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Numba's own way deals with it.
            return super().load_overload(signature, context)


@functools.cache
def cache_folder(sources: Path) -> Path | None:
    """The first writable place for the cache of the code in `sources`, or None to go without."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    roots = [Path(chosen)] if chosen else []
    roots += [ENGINE / "__pycache__", platformdirs.user_cache_path("batman-env")]
    for root in roots:
        folder = root / f"batman-{sources.name}-{_digest(sources)}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            os.utime(folder)
        except OSError:
            continue
        _remove_unused_caches(root)
        return folder
    return None


def _digest(sources: Path) -> str:
    checks_bounds = getattr(config, "BOUNDSCHECK", None)
    digest = hashlib.sha256(f"{numba.__version__} {checks_bounds}".encode())
    for folder in sorted({ENGINE, ENGINE / "runtime", ENGINE.parent / "forms", sources}):
        for file in sorted(folder.glob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _remove_unused_caches(root: Path) -> None:
    for folder in root.glob("batman-*-" + "[0-9a-f]" * 16):
        try:
            if time.time() - folder.stat().st_mtime > UNUSED_CACHE_SECONDS:
                shutil.rmtree(folder)
        except OSError:
            continue
