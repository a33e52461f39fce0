"""The decorators that compile a function with Numba, and keep the result for later runs.

A compiled function allocates nothing, and so needs no reference counts and no GIL.

On a release of Numba that we have tested, `pieces.py` compiles it through Numba's private names.
On any other, or with `BATMAN_PLAIN_NUMBA=1`, only public ones are used. That gives the same
results, but compiles, starts and runs more slowly.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numba

from batman_env.jit import cache

F = TypeVar("F", bound=Callable[..., Any])

# Add a release once tests/engine has passed on it by the quick way.
TESTED_NUMBA = ("0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67", "0.68")
PLAIN_NUMBA = (
    os.environ.get("BATMAN_PLAIN_NUMBA", "") not in ("", "0")
    or ".".join(numba.__version__.split(".")[:2]) not in TESTED_NUMBA
)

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
    options = {"nogil": nogil, "error_model": "numpy", "fastmath": fastmath, "forceinline": inline}
    # The sources are read now, as they are imported: they may be edited before the first call.
    identity = cache.identity_of(function)
    if identity and function.__closure__:  # Closures share a name, and Numba links code by name.
        function.__qualname__ += f"_{identity}"
    if not PLAIN_NUMBA:
        from batman_env.jit import pieces  # Another Numba may lack what this imports.

        return pieces.njit(function, options, identity)
    if identity:
        return cache.with_numbas_cache(function, options, identity)
    return numba.njit(**options)(function)
