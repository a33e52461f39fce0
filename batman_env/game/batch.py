"""Many games, stepped at once."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from batman_env.checks import flag, whole_number
from batman_env.engine import many_games
from batman_env.engine.match import MATCH
from batman_env.engine.state import Outcome
from batman_env.errors import InputError
from batman_env.game.game_array import GameArray
from batman_env.game.rules import Rules
from batman_env.game.seeds import checked_seed, derive_seed, dice_key

MAX_THREADS = 256


class Step(NamedTuple):
    """One row a game. Where a game has just ended, the first three are of the game after it."""

    observation: np.ndarray  # float32, of the player to act
    action_mask: np.ndarray  # int8
    player: np.ndarray  # int64
    rewards: np.ndarray  # float32, one column a seat: shares of the win
    terminated: np.ndarray
    truncated: np.ndarray  # by the turn limit
    outcome: np.ndarray  # int8 values of `Outcome`; NONE unless the game has just ended
    scores: np.ndarray  # int16, one column a seat; 0 unless the game has just ended
    final_observation: np.ndarray | None  # game by seat by vector; 0 unless it has just ended


class Batch(GameArray):
    """`size` games that each start again when they end.

    Row `i` plays the seed's games number `i`, `i + size`, `i + 2 * size` and so on, whatever the
    number of `threads`. With `copy=False` each step overwrites the arrays of the one before.
    `final_observations=True` adds each seat's last observation of the games that end, and
    `observe=False` leaves observations and masks out, to measure the rules alone.
    """

    def __init__(
        self,
        size: int,
        seed: int | None = None,
        threads: int = 1,
        copy: bool = True,
        *,
        final_observations: bool = False,
        observe: bool = True,
        **rules: Any,
    ) -> None:
        super().__init__(size, Rules(**rules))
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        edges = np.arange(self.threads + 1) * self.size // self.threads
        self._shares = np.zeros((self.threads, 16), np.int64)  # wide, to share no cache line
        self._shares[:, 0], self._shares[:, 1] = edges[:-1], edges[1:]
        self._copy = flag("copy", copy)
        self._observes = flag("observe", observe)
        if flag("final_observations", final_observations):
            self._check_memory(observations_a_game=1 + self.rules.num_players)
        self._ended = np.zeros(self.size if final_observations else 0, MATCH)
        self._legal_sets = np.zeros((self.size, (self.rules.num_actions + 63) // 64), np.int64)
        self._reseed(checked_seed(seed))
        self._started = False
        self._reused: Step | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_reused": None}

    def reset(self, seed: int | None = None) -> Step:
        """Deal every row its next game, or with `seed` the first games of that seed."""
        if seed is not None:
            self._reseed(seed)
        self._numbers += self.size
        self._deal(self._key, self._all_rows, self._numbers)
        many_games.write_legal_sets(self._matches, self.rules.tables, self._legal_sets)
        self._started = True

        step = self._arrays()
        for array in (step.rewards, step.terminated, step.truncated, step.outcome, step.scores):
            array.fill(0)
        step.player[:] = self._matches["game"]["player"]
        if self._observes:
            many_games.observe_rows(
                self._matches, self.rules.tables, self._all_rows, step.player, *step[:2]
            )
        self._write_final_observations(step)
        return step

    def random_actions(self) -> np.ndarray:
        """A legal action for each game, all equally likely. The dice are not affected."""
        self._require_reset()
        actions = np.empty(self.size, np.int64)
        many_games.random_actions(self._legal_sets, self._actions_key, self._drawn, actions)
        self._drawn += self.size
        return actions

    def step(self, actions: Any) -> Step:
        """One decision in each game. If any is illegal this raises, and no game moves."""
        self._require_reset()
        actions = self._whole_numbers(actions, self.size)
        row = many_games.first_illegal(self._legal_sets, actions)
        if row >= 0:
            raise self._illegal(row, actions[row])

        step = self._arrays()
        games = (self._matches, self._numbers, actions, self._legal_sets, self._ended)
        results = (step.rewards, step.outcome, step.scores, step.player)
        self._step_in_threads(*games, *results, step.observation, step.action_mask)
        np.equal(step.outcome, int(Outcome.TURN_LIMIT), out=step.truncated)
        np.greater(step.outcome != 0, step.truncated, out=step.terminated)
        self._write_final_observations(step)
        return step

    def _reseed(self, seed: int) -> None:
        self._key = dice_key(seed)
        self._numbers = self._all_rows - self.size
        self._actions_key, self._drawn = derive_seed(seed, "random actions"), 0

    def _step_in_threads(self, *arrays: np.ndarray) -> None:
        everything: list[Any] = [*arrays, self.rules.tables, self._key, self._shares.copy()]
        run: Any = functools.partial(many_games.step_and_restart, *everything)
        others = [
            _pool(os.getpid(), self.threads - 1).submit(run, thread)
            for thread in range(1, self.threads)
        ]
        run(0)
        for other in others:
            other.result()

    def _write_final_observations(self, step: Step) -> None:
        if step.final_observation is None:
            return
        if not self._copy:
            step.final_observation.fill(0)
        rows = step.outcome.nonzero()[0]
        for seat in range(self.rules.num_players):
            seats = np.full(len(rows), seat)
            step.final_observation[rows, seat] = self._observe(rows, seats, self._ended)[0]

    def _arrays(self) -> Step:
        if self._reused is not None:
            return self._reused
        games, seats, width = self.size, self.rules.num_players, self.rules.observation_size
        step = Step(
            observation=np.empty((games, width if self._observes else 0), np.float32),
            action_mask=np.empty((games, self.rules.num_actions if self._observes else 0), np.int8),
            player=np.empty(games, np.int64),
            rewards=np.empty((games, seats), np.float32),
            terminated=np.empty(games, np.bool_),
            truncated=np.empty(games, np.bool_),
            outcome=np.empty(games, np.int8),
            scores=np.empty((games, seats), np.int16),
            final_observation=(
                np.zeros((games, seats, width), np.float32) if len(self._ended) else None
            ),
        )
        if not self._copy:
            self._reused = step
        return step

    def _require_reset(self) -> None:
        if not self._started:
            raise InputError("Call reset() before playing a batch.")


@functools.cache
def _pool(_process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by the process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="batman-batch")
