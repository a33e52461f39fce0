"""The `spaces` network, which `champion` is."""

import functools
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.networks import dense, scoring
from batman_env.agents.networks.features import ACTION_FEATURES, TABLE_FEATURES
from batman_env.agents.networks.lanes import LANES
from batman_env.agents.networks.network import Network, Weights
from batman_env.agents.networks.scene import survey_board
from batman_env.errors import InputError
from batman_env.forms.form import Form
from batman_env.forms.v0 import FIXED_SIZE
from batman_env.game.board import Board
from batman_env.game.rules import Rules

NO_LOGITS = np.empty((0, 0), np.float32)


class Map(NamedTuple):
    """What the features need to know of the rules, in games of any number of players."""

    tables_by_players: tuple[np.ndarray, ...]  # for 2, 3 and 4
    survey: np.ndarray


@functools.lru_cache(maxsize=8)
def map_of(rules: Rules) -> Map:
    tables = tuple(rules.replace(num_players=players).tables for players in (2, 3, 4))
    return Map(tables, survey_board(rules))


class SpaceScorer(Network):
    """Scores each legal action with the same weights, so what it learns of one space holds for all.

    The table's features set a `context` and a `taste`. An action's features and the context make a
    small hidden layer, and its logit is the taste times that layer and the features themselves.
    `scoring.py` does the work, from `map` and `layers`.
    """

    kind = "spaces"

    def __init__(self, weights: Weights, rules: Rules) -> None:
        super().__init__(weights, ("table_in", "table_out", "context", "taste", "action"))
        first = self._width_after("table_in", TABLE_FEATURES)
        width = self._width_after("table_out", first)
        self._width_after("action", ACTION_FEATURES, LANES)
        self._width_after("context", width, LANES)
        self._width_after("taste", width, LANES + ACTION_FEATURES)
        if max(first, width) > scoring.MAX_WIDTH:
            raise InputError(f"a spaces network is at most {scoring.MAX_WIDTH} wide.")
        self.rules, self.map = rules, map_of(rules)
        self.inputs, self.outputs = rules.observation_size, rules.num_actions
        self.layers = (
            self._packed("table_in"),
            self._packed("table_out"),
            self._packed("context", "taste"),
            self._packed("action", multiple=LANES),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SpaceScorer, (self.weights, self.rules)  # The map is large, and quick to make again.

    def reads(self, size: int) -> bool:
        """It reads only the parts that both versions begin with."""
        return size in (self.inputs, Form(1).on(self.rules).size)

    def on_board(self, board: Board) -> "SpaceScorer":
        if board == self.rules.board:
            return self
        try:
            return SpaceScorer(self.weights, self.rules.replace(board=board))
        except InputError:  # It learned without climbing up, which this board needs.
            return SpaceScorer(self.weights, self.rules.replace(board=board, climb_up=True))

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits = np.zeros(masks.shape, np.float32)
        self._run(observations, masks, np.empty(0), logits)
        return logits

    def choose(self, observations: np.ndarray, masks: np.ndarray, luck: np.ndarray) -> np.ndarray:
        return self._run(observations, masks, luck, NO_LOGITS)

    def _run(
        self, observations: np.ndarray, masks: np.ndarray, luck: np.ndarray, logits: np.ndarray
    ) -> np.ndarray:
        observations, masks = plain_arrays(observations, masks, self.outputs)
        actions = np.empty(len(masks), np.int64)
        given = (scoring.new_sheet(), observations, masks, luck)
        scoring.choose_rows(*self.map, self.layers, *given, logits, actions)
        return actions

    def _packed(self, *layers: str, multiple: int = dense.BLOCK) -> np.ndarray:
        weight, bias = (
            np.concatenate([self.weights[f"{layer}.{part}"] for layer in layers])
            for part in ("weight", "bias")
        )
        return dense.pack(weight, bias, multiple)


def plain_arrays(
    observations: np.ndarray, masks: np.ndarray, outputs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of the shapes and types that the compiled code trusts them to have."""
    fits = observations.ndim == 2 and observations.shape[1] >= FIXED_SIZE
    if not fits or masks.shape != (len(observations), outputs):
        raise InputError(
            f"Expected whole observations, and masks of {outputs} actions, "
            f"not shapes {observations.shape} and {masks.shape}."
        )
    if masks.dtype != np.int8:
        masks = (masks != 0).view(np.int8)
    return np.require(observations, np.float32, ["C", "W"]), np.require(masks, None, ["C", "W"])
