"""Workers on a Dask cluster. It needs the `cluster` extra."""

import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from batman_env.errors import InputError, brief
from batman_env.extras import require_extra
from batman_env.workers import payloads
from batman_env.workers.local import Answer, Workers, ahead, stop_signal

require_extra("cluster", "A scheduler")

import distributed  # noqa: E402

CONNECT_SECONDS = 10.0
SECONDS_WITHOUT_WORKERS = 60.0
SECONDS_BETWEEN_COUNTS = 2.0


class Cluster(Workers):
    """Dask runs a lost worker's tasks again, and each task's answer is read once."""

    shares_disk = False

    def __init__(self, address: str) -> None:
        # Without an address, Dask would quietly start a cluster of its own.
        if not isinstance(address, str) or not address.strip():
            raise InputError(f"scheduler must be like tcp://HOST:8786, not {brief(address)}.")
        self._address = address
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"No Dask scheduler answers at {brief(address)}: {error}") from None
        self._threads, self._counted_at = 0, -SECONDS_BETWEEN_COUNTS

    def map(
        self, function: Callable[[Any, Any], Answer], shared: Any, items: Iterable[Any]
    ) -> Iterator[Answer]:
        # Functions made here travel as code, so the scheduler needs no batman-env.
        def run(payload: Any, item: Any) -> Any:
            try:
                from batman_env.workers.cluster import run_on_worker
            except ImportError as error:
                return OSError(f"A worker cannot import batman-env: {error}.")
            return run_on_worker(payload, item)

        packed = payloads.pack(function, shared, with_modules=True)
        try:
            # A task, unlike scattered data, outlives the workers that hold its result.
            payload = self._client.submit(lambda: packed, pure=False)
            futures = (
                self._client.submit(run, payload, pickle.dumps(item), pure=False) for item in items
            )
            for future in ahead(futures, self._count_threads):
                yield payloads.answer(self._wait_for(future))
        except distributed.KilledWorker:
            raise ChildProcessError("The same task ended several workers in turn.") from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise ConnectionError(f"The scheduler at {self._address} went away.") from None

    def close(self) -> None:
        self._client.close()

    def _count_threads(self) -> int:
        """Workers may come and go."""
        if time.monotonic() - self._counted_at >= SECONDS_BETWEEN_COUNTS:
            self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._threads

    def _wait_for(self, future: Any) -> Any:
        last_seen = time.monotonic()
        while True:
            try:
                return future.result(timeout=SECONDS_BETWEEN_COUNTS)
            except TimeoutError:
                if future.status == "error":  # The task's own error, not a wait that ran out.
                    raise
            if self._count_threads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
                raise ConnectionError(
                    f"The scheduler at {self._address} has had no workers for "
                    f"{SECONDS_WITHOUT_WORKERS:.0f} seconds. Start some with `dask worker`."
                )


class _Cancelled(threading.Event):
    """Dask cannot end a task that has begun. It only marks it as cancelled, so the task looks."""

    def __init__(self) -> None:
        super().__init__()
        worker = distributed.get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def is_set(self) -> bool:
        return self._task.state == "cancelled"


def run_on_worker(payload: payloads.Payload, item: bytes) -> Any:
    stop_signal.set(_Cancelled())
    try:
        return payloads.run(payload, pickle.loads(item))
    except KeyboardInterrupt:  # That is how a task stops, and Dask would close the worker for it.
        return ChildProcessError("A task was interrupted on its worker.")
