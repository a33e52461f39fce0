"""A measured figure with its spread, and how rates are timed."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

# Does a moment's work, and returns how many things it did.
Work = Callable[[], int]
CAN_PIN = hasattr(os, "sched_setaffinity")


class Figure(NamedTuple):
    label: str
    unit: str
    samples: Sequence[float]
    note: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def to_json(self) -> dict[str, Any]:
        spread = {"median": self.median, "min": min(self.samples), "max": max(self.samples)}
        return self._asdict() | spread


class Effort(NamedTuple):
    seconds: float  # of each repeat
    repeats: int


class Row(NamedTuple):
    label: str
    make: Callable[[], Work]
    unit: str = "decisions/s"
    one_core: bool = True


def measure(rows: Mapping[str, Row], effort: Effort) -> dict[str, Figure]:
    """Things done a second. The rows take turns, so that a slow spell hits them all alike."""
    works = {}
    for name, row in rows.items():
        with pinned(row.one_core):
            works[name] = row.make()
            works[name]()  # It may have to compile.
            _rate(works[name], effort.seconds / 2)
    samples: dict[str, list[float]] = {name: [] for name in rows}
    for _ in range(effort.repeats):
        for name, row in rows.items():
            with pinned(row.one_core):
                samples[name].append(_rate(works[name], effort.seconds))
    return {name: Figure(row.label, row.unit, samples[name]) for name, row in rows.items()}


@contextlib.contextmanager
def pinned(wanted: bool) -> Iterator[None]:
    """Keep this thread on one core. Threads that it starts, such as JAX's, stay there for good."""
    if not (wanted and CAN_PIN):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _rate(work: Work, seconds: float) -> float:
    start, done = time.perf_counter(), 0
    while True:
        done += work()
        elapsed = time.perf_counter() - start
        if elapsed >= seconds:
            return done / elapsed


def run_python(code: str, environment: Mapping[str, str] | None = None) -> str:
    """What `code` prints in a new interpreter."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise ChildProcessError(f"A measurement failed:\n{done.stderr}")
    return done.stdout
