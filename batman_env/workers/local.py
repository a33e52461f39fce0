"""What all workers can do, and those on this machine: threads and processes."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from batman_env.workers import payloads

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


# Workers that are threads of this process. They gain time only on compiled code.

MOST_CORES_UNASKED = 8
SECONDS_TO_FINISH = 3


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


def side_by_side(
    function: Callable[[Any], Answer], items: Sequence[Any], most: int
) -> list[Answer]:
    """`function(item)` for each item, in up to `most` threads. It is for calls that wait.

    After an error no call begins, and those under way finish. After Ctrl-C they get a moment.
    A `ThreadPoolExecutor` would keep the program from ending for as long as one of them hangs.
    """
    if min(most, len(items)) <= 1:
        return [function(item) for item in items]
    answers: list[Any] = [None] * len(items)
    places, errors = iter(range(len(items))), list[BaseException]()

    def work() -> None:
        try:
            while not errors and (place := next(places, None)) is not None:
                answers[place] = function(items[place])
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in items[:most]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(SECONDS_A_WAIT)
    except KeyboardInterrupt as interrupt:
        errors.append(interrupt)
        deadline = time.monotonic() + SECONDS_TO_FINISH
        while any(thread.is_alive() for thread in threads) and time.monotonic() < deadline:
            time.sleep(0.01)
        raise
    if errors:
        raise errors[0]
    return answers


def usable_cores() -> int:
    """How many cores to take unasked. A job scheduler or `taskset` may allow only some."""
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1)
    return min(len(allowed), MOST_CORES_UNASKED)


# Workers that are other processes on this machine.

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
LEAST_PATIENCE = 0.5  # Killing a child halfway through its answer would hang the pool.

# These two are for the child's side.
_stopping = threading.Event()
_busy = threading.Lock()


class Processes(Workers):
    """Tasks that are under way when these close get `patience` seconds to save their work.

    They hear of it through a pipe that closes, and not through a signal. That works alike on every
    system, and also when this process is killed.
    """

    def __init__(self, count: int, patience: float = 0) -> None:
        self._count, self._patience = count, patience
        self._other_children = set(multiprocessing.active_children())
        self._under_way: set[Future[Any]] = set()
        # Each worker has one core. A child reads these as it starts, before any code of ours.
        self._limits = {name: "1" for name in THREAD_LIMITS if name not in os.environ}
        os.environ.update(self._limits)
        context = multiprocessing.get_context("spawn")
        self._childs_end, self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(count, context, _start, (self._childs_end, patience))

    def map(
        self, function: Callable[[Any, Any], Answer], shared: Any, items: Iterable[Any]
    ) -> Iterator[Answer]:
        payload = payloads.pack(function, shared, with_modules=False)
        futures = (self._submit(payload, item) for item in items)
        try:
            for future in ahead(futures, lambda: self._count):
                yield payloads.answer(result_of(future))
        except BrokenExecutor:
            raise ChildProcessError(
                "A worker process died. It may have run out of memory, or an agent ended it. "
                'A script that uses workers must do so under `if __name__ == "__main__":`.'
            ) from None

    def close(self) -> None:
        self._lifeline.close()
        try:
            deadline = time.monotonic() + max(self._patience, LEAST_PATIENCE)
            while self._under_way and time.monotonic() < deadline:
                time.sleep(0.01)
        finally:  # A second Ctrl-C ends the wait.
            for child in set(multiprocessing.active_children()) - self._other_children:
                child.kill()
            self._pool.shutdown(cancel_futures=True)
            self._childs_end.close()
            for name in self._limits:
                os.environ.pop(name, None)

    def _submit(self, payload: payloads.Payload, item: Any) -> Future[Any]:
        future = self._pool.submit(_run, payload, item)
        self._under_way.add(future)
        future.add_done_callback(self._under_way.discard)
        return future


def _start(lifeline: Any, patience: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    # What an agent or its subprocess prints must not get into the parent's JSON.
    sys.stdout = sys.stderr
    with contextlib.suppress(OSError):
        os.dup2(2, 1)
    stop_signal.set(_stopping)
    threading.Thread(target=_follow_parent, args=(lifeline, patience), daemon=True).start()


def _run(payload: payloads.Payload, item: Any) -> Any:
    with _busy:
        return None if _stopping.is_set() else payloads.run(payload, item)


def _follow_parent(lifeline: Any, patience: float) -> None:
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv_bytes()
    _stopping.set()
    # While the parent lives, a child that ended itself would make the pool kill the others.
    if parent := multiprocessing.parent_process():
        parent.join()
    _busy.acquire(timeout=patience)
    os._exit(1)
