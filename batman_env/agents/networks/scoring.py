"""The `spaces` network in compiled code, one position at a time. `SpaceScorer` explains it."""

import math
from typing import Any, TypeAlias

import numpy as np

from batman_env.agents.networks.dense import BLOCK, apply_layer
from batman_env.agents.networks.features import ACTION_FEATURES, TABLE_FEATURES, describe
from batman_env.agents.networks.lanes import (
    LANES,
    Lanes,
    add_product,
    aligned,
    larger,
    load,
    times,
    total,
)
from batman_env.agents.networks.scene import SCENE
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import record_reader
from batman_env.engine.state import MAX_SPACES, Array, Memory
from batman_env.engine.tables import Tables, as_tables
from batman_env.forms.v0 import FIXED_SIZE, Parts, as_parts

MAX_WIDTH = 2048
MAX_ACTIONS = MAX_SPACES + LANES

# The head of a position holds its context, its taste for the hidden layer, and that for features.
HIDDEN_TASTE, FEATURE_TASTE, HEAD = LANES, 2 * LANES, 2 * LANES + ACTION_FEATURES
# An action's features take two loads, which overlap. This drops the overlap from the second.
SECOND_LOAD = ACTION_FEATURES - LANES
NO_OVERLAP = (np.arange(LANES) >= LANES - SECOND_LOAD).astype(np.float32)

SHEET = np.dtype(
    [
        ("first", np.float32, (MAX_WIDTH,)),
        ("second", np.float32, (MAX_WIDTH,)),
        ("head", np.float32, (BLOCK,)),
        ("action", np.float32, (MAX_ACTIONS, ACTION_FEATURES)),
        ("scene", SCENE),
        ("table", np.float32, (TABLE_FEATURES + TABLE_FEATURES % 2,)),
        ("active", np.uint16, (MAX_WIDTH,)),
        ("legal", np.int64, (MAX_ACTIONS,)),
        ("logits", np.float32, (MAX_ACTIONS,)),  # in the order of `legal`
        ("vector", np.float32, (FIXED_SIZE,)),
    ]
)
Sheet: TypeAlias = Any
as_sheet = record_reader(SHEET)


def new_sheet() -> np.ndarray:
    """Memory for `as_sheet`: the scratch paper of one thread."""
    return aligned(SHEET.itemsize // 4)


@compiled
def hidden_layer(layer: Array, head: Array, features: Array) -> Lanes:
    """Of one action. Two sums, so that neither waits for the other."""
    even, odd = load(head, 0), load(layer, ACTION_FEATURES * LANES)
    for i in range(0, ACTION_FEATURES, 2):
        even = add_product(even, features[i], load(layer, i * LANES))
        odd = add_product(odd, features[i + 1], load(layer, (i + 1) * LANES))
    return larger(add_product(even, odd, 1), 0)


@compiled
def logit_of(hidden: Lanes, head: Array, features: Array) -> float:
    terms = times(hidden, load(head, HIDDEN_TASTE))
    terms = add_product(terms, load(features, 0), load(head, FEATURE_TASTE))
    last_tastes = times(load(head, FEATURE_TASTE + SECOND_LOAD), load(NO_OVERLAP, 0))
    return total(add_product(terms, load(features, SECOND_LOAD), last_tastes))


@compiled_apart
def score(seen: Parts, rules: Tables, survey: Array, layers: Any, count: int, sheet: Sheet) -> None:
    """Fill `sheet.logits` for the first `count` actions of `sheet.legal`."""
    describe(seen, rules, survey, sheet.scene, sheet.legal[:count], sheet.table[:], sheet.action[:])
    table_in, table_out, head, action = layers
    apply_layer(table_in, sheet.table[:], 0.0, sheet.active, sheet.first[:])
    apply_layer(table_out, sheet.first[:], 0.0, sheet.active, sheet.second[:])
    apply_layer(head, sheet.second[:], -math.inf, sheet.active, sheet.head[:])
    for i in range(count):
        hidden = hidden_layer(action, sheet.head[:], sheet.action[i])
        logit = logit_of(hidden, sheet.head[:], sheet.action[i])
        sheet.logits[i] = logit if abs(logit) < 1e30 else 0  # Any observation gives a legal action.


@compiled
def list_legal(mask: Array, legal: Array) -> int:
    """Returns their number. `legal` needs room for one more."""
    count: Any = np.uint64(0)
    for action in range(len(mask)):
        legal[count] = action
        count += np.uint64(mask[action] != 0)
    return np.int64(count)  # type: ignore[return-value]


@compiled
def rules_of(seen: Parts, tables_by_players: Any) -> Tables:
    return as_tables(tables_by_players[(seen.seated[2] > 0) + (seen.seated[3] > 0)])


@compiled
def pick(logits: Array, count: int, luck: float) -> int:
    """The place of a logit drawn by `luck` from 0 to 1, or of the best if `luck` is negative."""
    place, best = 0, logits[0]
    for i in range(count):
        place, best = (i if logits[i] > best else place), max(best, logits[i])
    if luck < 0:
        return place
    whole = 0.0
    for i in range(count):
        logits[i] = math.exp(logits[i] - best)
        whole += logits[i]
    place, so_far = 0, 0.0
    for i in range(count - 1):
        so_far += logits[i]
        place += so_far <= luck * whole
    return place


@compiled
def choose_rows(
    tables_by_players: Any,
    survey: Array,
    layers: Any,
    memory: Memory,
    observations: Array,
    masks: Array,
    luck: Array,
    logits: Array,
    actions: Array,
) -> None:
    """Pick an action for each row. `luck` may be empty, to play the best, and so may `logits`."""
    sheet = as_sheet(memory)
    for row in range(len(observations)):
        seen, count = as_parts(observations[row]), list_legal(masks[row], sheet.legal[:])
        score(seen, rules_of(seen, tables_by_players), survey, layers, count, sheet)
        for i in range(count if len(logits) else 0):
            logits[row, sheet.legal[i]] = sheet.logits[i]
        place = pick(sheet.logits[:], count, luck[row] if len(luck) else -1.0)
        actions[row] = sheet.legal[place] if count else 0
