"""What every kind of workers can do."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextvars import ContextVar
from typing import Any, TypeVar

TASKS_A_WORKER = 4
SECONDS_A_WAIT = 0.2  # Windows hears Ctrl-C only between two waits.

Answer = TypeVar("Answer")

# Each kind of workers sets this in the threads that run its tasks.
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


def stop_requested() -> bool:
    """Whether the caller has given up on the running task. Ctrl-C itself does not reach a task."""
    stop = stop_signal.get()
    return stop is not None and stop.is_set()


class Workers:
    """The plain case: this process does the work itself."""

    shares_disk = True

    def map(
        self, function: Callable[[Any, Any], Answer], shared: Any, items: Iterable[Any]
    ) -> Iterator[Answer]:
        """`function(shared, item)` for each item: once each, and in the items' order."""
        return (function(shared, item) for item in items)

    def close(self) -> None:
        pass


def ahead(
    tasks: Iterator[Any], count_workers: Callable[[], int], each: int = TASKS_A_WORKER
) -> Iterator[Any]:
    """Start enough tasks to keep the workers busy and no more, so that memory stays flat."""
    started: deque[Any] = deque()
    for task in tasks:
        started.append(task)
        while len(started) > each * count_workers():
            yield started.popleft()
    while started:
        yield started.popleft()


def result_of(future: futures.Future[Answer]) -> Answer:
    while not futures.wait([future], SECONDS_A_WAIT).done:
        pass
    return future.result()
