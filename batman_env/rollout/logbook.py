"""The events of an arena's games, in an array that compiled code writes."""

from typing import Any

import numpy as np

from batman_env.game.history import History, from_codes
from batman_env.rollout.autoplay import LOG_MARGIN

FIRST_WIDTH = 256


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
        """None unless the row is whole."""
        if not self._whole[row]:
            return None
        done, history = self._read.get(row, (0, (0, None)))
        length = int(self.lengths[row])
        history = from_codes(self.codes[row, done:length].tolist(), history)
        self._read[row] = length, history
        return history
