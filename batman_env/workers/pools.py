"""Who does the work: this process, several on this machine, or a Dask cluster."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from batman_env.checks import whole_number
from batman_env.errors import InputError
from batman_env.workers import payloads
from batman_env.workers.base import Answer, Workers, ahead

MAX_WORKERS = 61 if sys.platform == "win32" else 1024  # Windows can wait on no more.
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Processes(Workers):
    def __init__(self, count: int) -> None:
        self._count = count
        self._other_children = set(multiprocessing.active_children())
        # Each worker has one core. A child reads these as it starts, before any code of ours.
        self._limits = {name: "1" for name in THREAD_LIMITS if name not in os.environ}
        os.environ.update(self._limits)
        self._pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)

    def map(
        self, function: Callable[[Any, Any], Answer], shared: Any, items: Iterable[Any]
    ) -> Iterator[Answer]:
        payload = payloads.pack(function, shared, with_modules=False)
        futures = (self._pool.submit(payloads.run, payload, item) for item in items)
        try:
            for future in ahead(futures, lambda: self._count):
                yield payloads.answer(future.result())
        except BrokenExecutor:
            raise ChildProcessError(
                "A worker process died. It may have run out of memory, or an agent ended it. "
                'A script that uses workers must do so under `if __name__ == "__main__":`.'
            ) from None

    def close(self) -> None:
        """After an error or Ctrl-C, nobody wants to wait for work that is under way."""
        for child in set(multiprocessing.active_children()) - self._other_children:
            child.terminate()
        self._pool.shutdown(cancel_futures=True)
        for name in self._limits:
            os.environ.pop(name, None)


@contextlib.contextmanager
def open_workers(workers: int | Workers = 1, scheduler: str | None = None) -> Iterator[Workers]:
    """Workers that are already open are lent, and stay open."""
    if scheduler is not None and workers != 1:
        raise InputError("Give a number of workers or a scheduler, not both.")
    if isinstance(workers, Workers):
        yield workers
        return
    count = whole_number("workers", workers, 1, MAX_WORKERS)
    if scheduler is None:
        pool = Workers() if count == 1 else Processes(count)
    else:
        from batman_env.workers.cluster import Cluster

        pool = Cluster(scheduler)
    with contextlib.closing(pool):
        yield pool


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    sys.stdout = sys.stderr  # What an agent prints must not get into the parent's JSON.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
