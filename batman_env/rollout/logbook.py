"""The events of an arena's games, in an array that compiled code writes."""

from typing import Any

import numpy as np

from batman_env.agents.scripted.styles import LOG_MARGIN
from batman_env.game.history import History, from_codes

FIRST_WIDTH = 256


class Logbook:
    """Row `i` of `codes` has `lengths[i]` events, packed as `engine/match.py` describes.

    A logbook that is not `kept` has no columns, and nothing is written to it.
    """

    def __init__(self, games: int, kept: bool) -> None:
        self.kept = kept
        self.codes = np.zeros((games, FIRST_WIDTH if kept else 0), np.uint16)
        self.lengths = np.zeros(games, np.int64)
        self._read: dict[int, tuple[int, History]] = {}  # how far each row has been made a history

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_read": {}}  # Long chains are too deep to pickle.

    def grow(self) -> None:
        self.codes = np.concatenate([self.codes, np.zeros_like(self.codes)], axis=1)

    def clear(self, rows: np.ndarray) -> None:
        self.lengths[rows] = 0
        if self._read:
            for row in rows.tolist():
                self._read.pop(row, None)

    def fill(self, rows: np.ndarray, codes: list[int]) -> None:
        if self.kept:
            while self.codes.shape[1] < len(codes) + LOG_MARGIN:
                self.grow()
            self.codes[rows, : len(codes)] = codes
            self.lengths[rows] = len(codes)

    def history(self, row: int) -> History:
        """None only if the logbook is not kept."""
        if not self.kept:
            return None
        done, history = self._read.get(row, (0, (0, None)))
        length = int(self.lengths[row])
        history = from_codes(self.codes[row, done:length].tolist(), history)
        self._read[row] = length, history
        return history
