"""The features that the `spaces` network reads, for arrays of observations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.networks.features import ACTION_FEATURES, TABLE_FEATURES, describe
from batman_env.agents.networks.scoring import as_sheet, list_legal, new_sheet, rules_of
from batman_env.agents.networks.space_scorer import map_of, plain_arrays
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.state import Array, Memory
from batman_env.forms.v0 import as_parts
from batman_env.game.rules import Rules


class Features(NamedTuple):
    table: np.ndarray  # one row a position
    spans: np.ndarray  # one row a position: where its actions begin and end in the next two
    action: np.ndarray  # one row a legal action
    legal: np.ndarray  # and its number

    def take(self, positions: np.ndarray) -> "Features":
        """Some of the positions. Their actions stay where they are."""
        return self._replace(
            table=self.table.take(positions, 0), spans=self.spans.take(positions, 0)
        )

    @staticmethod
    def join(parts: Sequence["Features"]) -> "Features":
        starts = np.cumsum([0, *(len(part.legal) for part in parts)])
        moved = (
            part._replace(spans=part.spans + at) for part, at in zip(parts, starts, strict=False)
        )
        return Features(*map(np.concatenate, zip(*moved, strict=True)))


class FeatureReader:
    """Reads games of 2, 3 or 4 players under otherwise the same rules, mixed as they come."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> Features:
        games, rules = len(observations), self._rules
        arrays = plain_arrays(observations, masks, rules.num_actions)
        count = np.count_nonzero(arrays[1])
        features = Features(
            np.empty((games, TABLE_FEATURES), np.float32),
            np.empty((games, 2), np.int64),
            np.empty((count, ACTION_FEATURES), np.float32),
            np.empty(count, np.int64),
        )
        _describe_rows(*map_of(rules), new_sheet(), *arrays, *features)
        return features


@compiled
def _describe_rows(
    tables_by_players: Any,
    survey: Array,
    memory: Memory,
    observations: Array,
    masks: Array,
    table: Array,
    spans: Array,
    action: Array,
    legal: Array,
) -> None:
    sheet, start = as_sheet(memory), 0
    for row in range(len(observations)):
        seen, count = as_parts(observations[row]), list_legal(masks[row], sheet.legal[:])
        rules = rules_of(seen, tables_by_players)
        describe(seen, rules, survey, sheet.scene, sheet.legal[:count], table[row], action[start:])
        for i in range(count):
            legal[start + i] = sheet.legal[i]
        spans[row, 0], spans[row, 1] = start, start + count
        start += count
