"""`opponents=`: one agent, a list with one for each other seat, or a weighted mixture of those."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.base import Agent
from batman_env.agents.loading import load_opponents
from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules


class Mixture(NamedTuple):
    lineups: list[list[Agent]]  # each fills the other seats, from the learner's left
    chances: np.ndarray | None  # None for opponents that were not given as a mixture

    def draw(self, luck: np.random.Generator, games: int) -> np.ndarray:
        """Each game's lineup. Fixed opponents use up no luck."""
        if self.chances is None:
            return np.zeros(games, np.int64)
        return luck.choice(len(self.lineups), games, p=self.chances)


def load_mixture(rules: Rules, opponents: Any) -> Mixture:
    if not isinstance(opponents, Mapping):
        return Mixture([load_opponents(rules, opponents)], None)
    for key, weight in opponents.items():
        is_number = isinstance(weight, numbers.Real) and not isinstance(weight, bool)
        if not is_number or not 0 <= weight < math.inf:
            raise InputError(
                f"The weight of the opponent {brief(key)} must be a number of 0 or more, "
                f"not {brief(weight)}."
            )
    weights = np.array(list(opponents.values()), float)
    if not weights.any():
        raise InputError("A mixture of opponents needs at least one weight above 0.")
    weights /= weights.max()  # Their sum cannot overflow now.
    return Mixture([load_opponents(rules, key) for key in opponents], weights / weights.sum())
