"""A measured figure with its spread, and how rates are timed."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

# Does a few milliseconds of work, and returns how many things it did.
Work = Callable[[], int]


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


def rates(works: Mapping[str, Work], effort: Effort) -> dict[str, list[float]]:
    """Things done a second. The works take turns, so that a slow spell hits them all alike."""
    for work in works.values():
        work()  # It may have to compile.
        _rate(work, effort.seconds / 2)
    rounds = [
        {name: _rate(work, effort.seconds) for name, work in works.items()}
        for _ in range(effort.repeats)
    ]
    return {name: [each[name] for each in rounds] for name in works}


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
