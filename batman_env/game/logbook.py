"""The events of an arena's games, in an array that compiled code writes."""

from typing import Any

import numpy as np

from batman_env.engine.match import EVENT_BITS, EVENT_WIDTH
from batman_env.game.records import History, from_codes
from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import Array

FIRST_WIDTH = 256
LOG_MARGIN = 3  # the most events that one decision leads to


class Logbook:
    """Row `i` of `codes` has `lengths[i]` events, packed as `engine/match.py` describes.

    Until it is told to `keep` events it has no columns, and nothing is written to it.
    """

    def __init__(self, games: int) -> None:
        self.kept = False
        self.codes = np.zeros((games, 0), np.uint16)
        self.lengths = np.zeros(games, np.int64)
        self._whole = np.zeros(games, np.bool_)  # the games that began while it was kept
        self._read: dict[int, tuple[int, History]] = {}  # how far each row has been made a history

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_read": {}}  # Long chains are too deep to pickle.

    def keep(self) -> None:
        if not self.kept:
            self.kept, self.codes = True, np.zeros((len(self.codes), FIRST_WIDTH), np.uint16)

    def grow(self) -> None:
        self.codes = np.concatenate([self.codes, np.zeros_like(self.codes)], axis=1)

    def clear(self, rows: np.ndarray) -> None:
        self.lengths[rows] = 0
        self._whole[rows] = self.kept
        if self._read:
            for row in rows.tolist():
                self._read.pop(row, None)

    def fill(self, rows: np.ndarray, codes: list[int]) -> None:
        self.clear(rows)
        if self.kept:
            while self.codes.shape[1] < len(codes) + LOG_MARGIN:
                self.grow()
            self.codes[rows, : len(codes)] = codes
            self.lengths[rows] = len(codes)

    def is_whole(self, row: int) -> bool:
        return bool(self._whole[row])

    def history(self, row: int) -> History:
        """A game's history, or None if it began before the log was kept."""
        if not self._whole[row]:
            return None
        done, history = self._read.get(row, (0, (0, None)))
        length = int(self.lengths[row])
        history = from_codes(self.codes[row, done:length].tolist(), history)
        self._read[row] = length, history
        return history


@compiled
def log_events(codes: Array, lengths: Array, row: int, events: int) -> None:
    while events and codes.shape[1]:
        codes[row, lengths[row]] = events & EVENT_BITS
        lengths[row] += 1
        events >>= EVENT_WIDTH
