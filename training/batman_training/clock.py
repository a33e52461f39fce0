"""A run's clock."""

import time
from typing import Self

from numba.core import event


class Clock(event.Listener):
    """It stands still while code compiles, so that a first run gets its whole budget too."""

    def __enter__(self) -> Self:
        self._depth, self._since, self._paused = 0, 0.0, 0.0
        self._last_lap = self.now()
        event.register("numba:compile", self)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compile", self)

    def now(self) -> float:
        return time.perf_counter() - self._paused

    def lap(self) -> float:
        """The seconds since the last lap."""
        before, self._last_lap = self._last_lap, self.now()
        return self._last_lap - before

    def on_start(self, _event: object) -> None:
        if not self._depth:
            self._since = time.perf_counter()
        self._depth += 1

    def on_end(self, _event: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._paused += time.perf_counter() - self._since
