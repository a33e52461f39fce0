"""The features of `features.py`, for arrays of observations."""

from typing import NamedTuple

import numpy as np

from batman_env.agents.networks.features import ACTION_FEATURES, TABLE_FEATURES, describe
from batman_env.errors import InputError
from batman_env.game.rules import Rules


class Features(NamedTuple):
    table: np.ndarray  # one row a game
    action: np.ndarray  # one row a legal action
    rows: np.ndarray  # for each legal action, its game
    actions: np.ndarray  # and its number


class FeatureReader:
    """Reads games of 2, 3 or 4 players under otherwise the same rules, mixed as they come."""

    def __init__(self, rules: Rules) -> None:
        self._rules = [rules.replace(num_players=players) for players in (2, 3, 4)]

    def __call__(self, observations: np.ndarray, masks: np.ndarray | None = None) -> Features:
        """Without masks, only the table is described."""
        games, rules = len(observations), self._rules[0]
        legal = (
            np.zeros((games, 0), np.bool_) if masks is None else np.ascontiguousarray(masks != 0)
        )
        fits = masks is None or legal.shape == (games, rules.num_actions)
        if observations.shape != (games, rules.observation_size) or not fits:
            raise InputError(
                f"Expected observations of {rules.observation_size} numbers and masks of "
                f"{rules.num_actions}, not shapes {observations.shape} and {legal.shape}."
            )
        count = np.count_nonzero(legal)
        features = Features(
            np.zeros((games, TABLE_FEATURES), np.float32),
            np.zeros((count, ACTION_FEATURES), np.float32),
            np.empty(count, np.int64),
            np.empty(count, np.int64),
        )
        tables = tuple(each.tables for each in self._rules)
        describe(tables, np.ascontiguousarray(observations, np.float32), legal, *features)
        return features
