"""Workers that are threads of this process. They gain time only on compiled code."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from batman_env.workers.base import Answer, Workers, ahead, result_of, stop_signal

MOST_CORES_UNASKED = 8


class Threads(Workers):
    """The tasks share `shared` itself, so they must not change it."""

    def __init__(self, count: int) -> None:
        self._count, self._stop = count, threading.Event()
        self._pool = ThreadPoolExecutor(count, "batman", stop_signal.set, (self._stop,))

    def map(
        self, function: Callable[[Any, Any], Answer], shared: Any, items: Iterable[Any]
    ) -> Iterator[Answer]:
        futures = (self._pool.submit(function, shared, item) for item in items)
        return map(result_of, ahead(futures, lambda: self._count, each=2))

    def close(self) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    """How many cores to take unasked. A job scheduler or `taskset` may allow only some."""
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1)
    return min(len(allowed), MOST_CORES_UNASKED)
