"""Many games in one array: what `Batch` and the agents' `Arena` have in common."""

from typing import Any

import numpy as np

from batman_env.checks import whole_number
from batman_env.engine import many_games
from batman_env.engine.match import MATCH
from batman_env.engine.state import NOBODY
from batman_env.errors import IllegalActionError, InputError, brief
from batman_env.game.position import Position
from batman_env.game.rules import Rules

MAX_GAMES = 1 << 20
MAX_OBSERVATION_BYTES = 4 << 30


class GameArray:
    """Its methods take `rows` as an int64 array, and trust it."""

    def __init__(self, size: int, rules: Rules) -> None:
        self.size = whole_number("The number of games", size, 1, MAX_GAMES)
        self.rules = rules
        self._check_memory(observations_a_game=1)
        self._matches = np.zeros(self.size, MATCH)
        self._all_rows = np.arange(self.size, dtype=np.int64)

    def __len__(self) -> int:
        return self.size

    def _check_memory(self, observations_a_game: int) -> None:
        needed = self.size * observations_a_game * self.rules.observation_size * 4
        if needed > MAX_OBSERVATION_BYTES:
            raise InputError(
                f"The observations of {self.size:,} games would take {needed / 2**30:.1f} GiB, "
                f"and the limit is {MAX_OBSERVATION_BYTES >> 30} GiB."
            )

    def _deal(
        self, key: int, rows: np.ndarray, numbers: np.ndarray, first_players: Any = NOBODY
    ) -> np.ndarray:
        """Returns each game's first events."""
        first, events = np.empty((2, len(rows)), np.int64)
        first[:] = first_players
        many_games.deal_rows(self._matches, self.rules.tables, key, rows, numbers, first, events)
        return events

    def _observe(
        self, rows: np.ndarray, seats: np.ndarray, matches: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        vectors = np.empty((len(rows), self.rules.observation_size), np.float32)
        masks = np.empty((len(rows), self.rules.num_actions), np.int8)
        matches = self._matches if matches is None else matches
        seats = seats.astype(np.int64)
        many_games.observe_rows(matches, self.rules.tables, rows, seats, vectors, masks)
        return vectors, masks

    def _whole_numbers(self, actions: Any, count: int) -> np.ndarray:
        """The actions as a private int64 array, which nobody can change between check and use."""
        try:
            array = np.asarray(actions)
        except (ValueError, TypeError, OverflowError):
            array = np.empty(0, object)
        if array.dtype.kind not in "iu" or array.shape != (count,):
            found = f"{array.dtype} of shape {array.shape}" if array.size > 1 else brief(actions)
            raise IllegalActionError(
                f"Expected one whole number for each of {count} games, not {found}."
            )
        if isinstance(actions, list | tuple) and {bool, np.bool_} & set(map(type, actions)):
            raise IllegalActionError(
                f"Expected whole numbers, not the booleans in {brief(actions)}."
            )
        return array.astype(np.int64)

    def _legal(self, rows: np.ndarray, actions: np.ndarray) -> np.ndarray:
        legal = np.empty(len(rows), np.bool_)
        many_games.check_rows(self._matches, self.rules.tables, rows, actions, legal)
        return legal

    def _illegal(self, row: int, action: int) -> IllegalActionError:
        position = Position._assemble(self.rules, self._memory_of(row), None)
        return IllegalActionError(f"Game {row}: {position._illegal(int(action))}")

    def _memory_of(self, row: int) -> bytearray:
        return bytearray(self._matches[row : row + 1].view(np.uint8))
