"""What a batch's step returns, and the arrays that hold it."""

from typing import Any, NamedTuple

import numpy as np

from batman_env.forms.stepping import Results


class Step(NamedTuple):
    """What a `Batch` returns, with one row for each game.

    Where a game has just ended, the first three are of the game after it.

    Attributes:
        observation: float32, of the player to act.
        action_mask: int8, of that player.
        player: the seat to act.
        rewards: float32, one column a seat.
        terminated: whether the game has just ended by a capture or the last explosion.
        truncated: whether it has just reached the turn limit.
        outcome: int8 values of `Outcome`; NONE unless the game has just ended.
        scores: points, one column a seat; 0 unless the game has just ended.
        final_observation: game by seat by vector; 0 unless the game has just ended. It is None
            unless the batch was made with `final_observations=True`.
    """

    observation: np.ndarray
    action_mask: np.ndarray
    player: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    outcome: np.ndarray
    scores: np.ndarray
    final_observation: np.ndarray | None


class StepArrays:
    """Makes the arrays of each step anew, or with `reuse` only once."""

    def __init__(
        self,
        games: int,
        seats: int,
        width: int,
        num_actions: int,
        *,
        observes: bool,
        finals: bool,
        reuse: bool,
    ) -> None:
        self._games, self._seats, self._reuse = games, seats, reuse
        self._width, self._num_actions = width * observes, num_actions * observes
        self._final_shape = (games, seats, width) if finals else None
        self._reused: tuple[Step, Results] | None = None
        self._lent: Step | None = None
        self._lent_shapes: list[tuple[int, ...]] = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_reused": None, "_lent": None}

    def to_fill(self) -> tuple[Step, Results]:
        """The same arrays twice: as a step, and as compiled code takes them."""
        if self._reused is not None:
            if (final := self._reused[0].final_observation) is not None:
                final.fill(0)
            return self._reused
        games, seats = self._games, self._seats
        step = Step(
            observation=np.empty((games, self._width), np.float32),
            action_mask=np.empty((games, self._num_actions), np.int8),
            player=np.empty(games, np.int64),
            rewards=np.empty((games, seats), np.float32),
            terminated=np.empty(games, np.bool_),
            truncated=np.empty(games, np.bool_),
            outcome=np.empty(games, np.int8),
            scores=np.empty((games, seats), np.int16),
            final_observation=(
                np.zeros(self._final_shape, np.float32) if self._final_shape else None
            ),
        )
        if not self._reuse:
            return step, Results(*step[:-1])
        step = _views(step)  # No `base` leads back to these.
        self._reused = step, Results(*step[:-1])
        return self._reused

    def for_caller(self, step: Step) -> Step:
        """Reused arrays are lent as views, so that reshaping one cannot mislead the next step."""
        if not self._reuse:
            return step
        if self._lent is None or _shapes(self._lent) != self._lent_shapes:
            self._lent, self._lent_shapes = _views(step), _shapes(step)
        return self._lent


def _views(step: Step) -> Step:
    return Step._make(None if array is None else array.view() for array in step)


def _shapes(step: Step) -> list[tuple[int, ...]]:
    return [array.shape for array in step if array is not None]
