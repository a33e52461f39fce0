"""What every kind of workers can do."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

TASKS_A_WORKER = 4

Answer = TypeVar("Answer")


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


def ahead(futures: Iterator[Any], count_workers: Callable[[], int]) -> Iterator[Any]:
    """Start enough tasks to keep the workers busy and no more, so that memory stays flat."""
    started: deque[Any] = deque()
    for future in futures:
        started.append(future)
        while len(started) > TASKS_A_WORKER * count_workers():
            yield started.popleft()
    while started:
        yield started.popleft()
