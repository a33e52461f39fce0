"""`LearnerGames` of one game, as the single Gymnasium environment plays it."""

from typing import Any

import numpy as np

from batman_env.agents.base import Agent, seeded
from batman_env.errors import IllegalActionError
from batman_env.forms.choices import is_action
from batman_env.game.access import catch_up, memory_of
from batman_env.game.game import Game
from batman_env.game.seeds import derive_seed
from batman_env.rollout.learner_games import LearnerGames, Transition


class LearnerGame(LearnerGames):
    """The learner's seat and the opponents' luck depend on the seed and the game's number alone."""

    def __init__(self, **options: Any) -> None:
        super().__init__(1, keep_history=True, **options)
        self._lent: Game | None = None

    @property
    def game(self) -> Game:
        """The game in progress. It follows the steps, and they follow what is played on it."""
        if self._lent is None:
            self._lent = self.arena.game(0)
        return self._lent

    def choose_seats(self, numbers: np.ndarray) -> int:
        self._lent = None
        self._table_seed = derive_seed(self.arena.seed, "table", int(numbers[0]))
        return self._table_seed % self.rules.num_players

    def choose_opponents(self, rows: np.ndarray) -> np.ndarray:
        self.lineups[:] = self.mixture.draw(self.luck, 1)
        for place, opponent in enumerate(self.mixture.lineups[self.lineups[0]], 1):
            own = seeded(opponent, derive_seed(self._table_seed, place))
            self.arena.set_agent(place, own, as_it_is=True)
        return np.arange(1, self.rules.num_players)

    def step(self, actions: Any, ignored: np.ndarray | None = None) -> Transition:
        """`actions` is the one action."""
        self.follow_game()
        if not is_action(actions, self.observer.num_actions):
            raise self._illegal(0, actions)
        try:
            return super().step(np.array([int(actions)]))
        finally:
            if self._lent is not None:
                catch_up(self._lent, self.arena.game(0))

    def follow_game(self) -> bool:
        """Take over what the user has played on `game`, and say whether there was anything."""
        if self._lent is None or memory_of(self._lent) == self._store.memory_of(0):
            return False
        self.arena.put(self._store.all_rows, self._lent)
        catch_up(self._lent, self.arena.game(0))
        return True

    def _enlist(self, lineups: list[list[Agent]]) -> None:
        """Each game seats copies of its own."""

    def _illegal(self, row: int, action: object) -> IllegalActionError:
        return self.observer.illegal(self._store.memory_of(row), action)
