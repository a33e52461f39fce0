"""A learner in one seat of many games: the core of both vector environments."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.loading import load_opponents
from batman_env.engine import many_games
from batman_env.engine.state import NOBODY, Outcome
from batman_env.envs.common import (
    LEARNER_OPTIONS,
    checked_rules,
    checked_seat,
    passes_illegal,
    pays_points,
    read_reset_options,
)
from batman_env.errors import IllegalActionError, InputError
from batman_env.game.game import Game
from batman_env.game.seeds import checked_seed, derive_seed
from batman_env.rollout.arena import Arena

LEARNER = 0  # its index among the arena's agents


class Transition(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    illegal: np.ndarray


class LearnerGames(Arena):
    """Games that stay over until `restart`, since Gymnasium and SB3 restart at different times."""

    def __init__(
        self,
        size: int,
        opponents: Any = "random",
        seat: int | None = None,
        illegal: str = "pass",
        reward: str = "win",
        seed: int | None = None,
        keep_history: bool = False,
        **rules: Any,
    ) -> None:
        checked = checked_rules(rules, *LEARNER_OPTIONS)
        others = load_opponents(checked, opponents)
        distinct = list({id(agent): agent for agent in others}.values())
        super().__init__(size, checked, [None, *distinct], checked_seed(seed), keep_history)
        index_of = {id(agent): index for index, agent in enumerate(distinct, 1)}
        self._opponents = np.array([index_of[id(agent)] for agent in others])
        self._fixed_seat = checked_seat(seat, checked)
        self._passes_illegal = passes_illegal(illegal)
        self._pays_points = pays_points(reward)
        self.seats = np.zeros(self.size, np.int64)
        self._paid = np.zeros(self.size)
        self._playing = False

    def reseed(self, seed: int, agents_seed: int | None = None) -> None:
        super().reseed(seed, agents_seed)
        self.numbers[:] = self._all_rows - self.size
        self._seating_luck = np.random.default_rng(derive_seed(seed, "seating"))

    def reset(self, seed: int | None = None, options: object = None) -> None:
        first_player, record = read_reset_options(options, self.rules)
        if isinstance(options, Mapping) and "reset_mask" in options:
            raise InputError("reset_mask is not supported: games start again by themselves.")
        if record is not None:
            Game.from_record(record)  # Refuse bad events before anything changes.
        if seed is not None:
            self.reseed(checked_seed(seed))
        self.restart(self._all_rows, NOBODY if first_player is None else first_player, record)

    def restart(self, rows: np.ndarray, first_player: int = NOBODY, record: object = None) -> None:
        players = self.rules.num_players
        drawn = self._seating_luck.integers(players, size=len(rows))
        self.seats[rows] = drawn if self._fixed_seat is None else self._fixed_seat
        from_learner_on = np.full((len(rows), players), LEARNER)
        from_learner_on[:, 1:] = self.choose_opponents(rows)
        places = (np.arange(players) - self.seats[rows, None]) % players
        seating = np.take_along_axis(from_learner_on, places, axis=1)

        numbers = self.numbers[rows] + self.size
        if record is None:
            self.deal(rows, numbers, seating, first_player)
            self._paid[rows] = 0
        else:
            self.resume(rows, numbers, seating, record)
            self._paid[rows] = (self.earned(self.seats, self._pays_points) * ~self.over)[rows]
        self._let_others_play(rows)

    def choose_opponents(self, rows: np.ndarray) -> np.ndarray:
        """Indices into `agents` for new games, from the learner's left. A league overrides this."""
        return self._opponents

    @property
    def over(self) -> np.ndarray:
        return self.states["outcome"] != int(Outcome.NONE)

    def step(self, actions: Any, ignored: np.ndarray | None = None) -> Transition:
        """Play the learner's actions, except where `ignored`, and the opponents' answers."""
        self.require_reset()
        actions = self._whole_numbers(actions, self.size)
        counted = np.ones(self.size, np.bool_) if ignored is None else ~ignored
        over = self.over
        legal = np.where(over, actions == self.rules.no, self._legal(self._all_rows, actions))
        illegal = counted & ~legal
        if illegal.any():
            self._refuse_or_pass(actions, illegal, over)

        rows = (counted & ~over).nonzero()[0]
        self.play(rows, actions[rows])
        self._let_others_play(rows)

        earned = self.earned(self.seats, self._pays_points)
        rewards, self._paid = earned - self._paid, earned
        truncated = counted & (self.states["outcome"] == int(Outcome.TURN_LIMIT))
        return Transition(rewards, counted & self.over & ~truncated, truncated, illegal)

    def observe(self, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The learner's vectors and masks. A game that is over offers only NO."""
        rows = self._all_rows if rows is None else rows
        vectors, masks = self._observe(rows, self.seats[rows])
        masks[:, self.rules.no] |= self.over[rows]
        return vectors, masks

    def require_reset(self) -> None:
        if not self._playing:
            raise InputError("Call reset() before using the environment.")

    def _let_others_play(self, rows: np.ndarray) -> None:
        self._playing = False  # It stays so if an opponent fails.
        self.advance(rows)
        self._playing = True

    def _refuse_or_pass(self, actions: np.ndarray, illegal: np.ndarray, over: np.ndarray) -> None:
        outside = (actions < 0) | (actions >= self.rules.num_actions)
        refused = illegal & outside if self._passes_illegal else illegal
        if refused.any():
            row = int(refused.argmax())
            if over[row]:
                raise IllegalActionError(
                    f"Game {row} is over, and takes only {self.rules.no} (NO)."
                )
            raise self._illegal(row, actions[row])
        rows = illegal.nonzero()[0]
        passing = np.empty(len(rows), np.int64)
        many_games.passing_actions(self._matches, self.rules.tables, rows, passing)
        actions[rows] = passing
