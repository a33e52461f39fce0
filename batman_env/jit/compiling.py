"""The decorators that compile a function with Numba, and keep the result for later runs.

A compiled function allocates nothing, and so needs no reference counts and no GIL.
"""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba

from batman_env.jit import cache

F = TypeVar("F", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise ImportError(
        "batman-env cannot run while NUMBA_DISABLE_JIT is set, because its engine exists only as "
        "compiled code. Unset NUMBA_DISABLE_JIT."
    )


def compiled(function: F) -> F:
    """For a small function, which is copied into its callers."""
    return _compile(function, inline=True, fastmath=False)


def compiled_with_gil(function: F) -> F:
    """For a short call from Python, which is quicker so, and which no other thread can overlap."""
    return _compile(function, inline=True, fastmath=False, nogil=False)


def compiled_apart(function: F) -> F:
    """For a large function with several callers, where the copies would be slow to compile."""
    return _compile(function, inline=False, fastmath=False)


def compiled_fastmath(function: F) -> F:
    """For a network's layers. Sums may be reordered, so the last bits depend on the CPU.

    NaN and infinity keep their meaning.
    """
    return _compile(function, inline=False, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile(function: F, inline: bool, fastmath: bool | set[str], nogil: bool = True) -> F:
    # Each option is always given, since Numba would take a missing one from the first caller.
    options = {"nogil": nogil, "error_model": "numpy", "fastmath": fastmath}
    shortcuts = {"forceinline": inline, "no_cfunc_wrapper": True, "_nrt": False}
    options |= {name: value for name, value in shortcuts.items() if hasattr(_OPTIONS, name)}
    return cache.njit(function, options)


def _known_options() -> object:
    """The shortcuts are not public, and a Numba without them runs the same code more slowly."""
    try:
        return importlib.import_module("numba.core.cpu").CPUTargetOptions
    except (ImportError, AttributeError):
        return None


_OPTIONS = _known_options()
