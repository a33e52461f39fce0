"""The one store of many games. A `Batch` contains one, and so does the agents' arena."""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from batman_env.checks import whole_number
from batman_env.engine.knowledge import look
from batman_env.engine.match import MATCH
from batman_env.engine.state import STATE
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import Array

T = TypeVar("T")

MAX_GAMES = 1 << 20
MAX_THREADS = 256
MAX_OBSERVATION_BYTES = 4 << 30


class GameStore:
    """`size` matches in one array, each with its number among its seed's games.

    Compiled code runs without the GIL, so whoever plays these games holds `lock` meanwhile.
    """

    def __init__(self, size: int, rules: Rules, numbers_a_game: int, threads: int = 1) -> None:
        """`numbers_a_game` is the length of the observations that a step makes of each game."""
        self.size = whole_number("The number of games", size, 1, MAX_GAMES)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        needed = self.size * numbers_a_game * 4
        if needed > MAX_OBSERVATION_BYTES:
            raise InputError(
                f"The observations of {self.size:,} games would take {needed / 2**30:.1f} GiB, "
                f"and the limit is {MAX_OBSERVATION_BYTES >> 30} GiB."
            )
        self.rules = rules
        self.matches = np.zeros(self.size, MATCH)
        self.numbers = np.zeros(self.size, np.int64)
        self.all_rows = np.arange(self.size, dtype=np.int64)
        self.lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, lock=threading.RLock())

    @property
    def states(self) -> np.ndarray:
        """Every game's true state. See `engine/state.py`."""
        return self.matches["state"]

    def seen(self, rows: np.ndarray) -> np.ndarray:
        """The states of these games, each with only the backs that its player to act knows."""
        seen = np.empty(len(rows), STATE)
        _look_at_rows(self.matches, rows, seen)
        return seen

    def rewind(self) -> None:
        """Row `i` plays the games `i`, `i + size` and so on: stand before the first of them."""
        self.numbers[:] = self.all_rows - self.size

    def memory_of(self, row: int) -> bytearray:
        """A copy of one match."""
        return bytearray(self.matches[row : row + 1].view(np.uint8))

    def in_threads(self, work: Callable[[int], T]) -> list[T]:
        """`work(thread)` for each thread at once. Thread 0 is the caller's."""
        if self.threads == 1:
            return [work(0)]
        pool = _pool(os.getpid(), self.threads - 1)
        others = [pool.submit(work, thread) for thread in range(1, self.threads)]
        try:
            return [work(0), *(other.result() for other in others)]
        finally:
            wait(others)


@compiled
def _look_at_rows(matches: Array, rows: Array, seen: Array) -> None:
    for i, row in enumerate(rows):
        look(matches[row].state, matches[row].state.player, seen[i])


@functools.cache
def _pool(_process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by the process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="batman-batch")
