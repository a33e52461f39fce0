"""Choosing who does the work: this process, several on this machine, or a Dask cluster."""

import contextlib
import sys
from collections.abc import Iterator

from batman_env.checks import whole_number
from batman_env.errors import InputError
from batman_env.workers.local import Processes, Threads, Workers, usable_cores

MAX_WORKERS = 61 if sys.platform == "win32" else 1024  # Windows can wait on no more.


@contextlib.contextmanager
def open_workers(
    workers: int | Workers | None = 1,
    scheduler: str | None = None,
    *,
    patience: float = 0,
    threads: bool = False,
) -> Iterator[Workers]:
    """Open workers for the length of a `with` block.

    Args:
        workers: A number of processes, where 1 is this one. Workers that are already open are
            lent, and stay open. None is this process too, but with `threads` it uses every core.
        scheduler: The address of a Dask scheduler, in place of `workers`.
        patience: If the block ends early, how many seconds the tasks in other processes get to
            notice `stop_requested()` and save their work.
        threads: Whether the tasks may run side by side in one process.
    """
    if scheduler is not None and workers not in (1, None):
        raise InputError("Give a number of workers or a scheduler, not both.")
    if isinstance(workers, Workers):
        yield workers
        return
    count = 1 if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None:
        from batman_env.workers.cluster import Cluster

        pool: Workers = Cluster(scheduler)
    elif workers is None and threads and usable_cores() > 1:
        pool = Threads(usable_cores())
    else:
        pool = Workers() if count == 1 else Processes(count, patience)
    with contextlib.closing(pool):
        yield pool
