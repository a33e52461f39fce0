"""The actor's last step, from a position's head to its action's chance, compiled for the CPU.

In torch, each legal action needs a copy of its position's head, and that takes most of the time.
`SpaceActor.logits` is the same arithmetic in torch, and a test holds the two together.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from batman_env.agents.networks.dense import pack
from batman_env.agents.networks.features import ACTION_FEATURES
from batman_env.agents.networks.lanes import (
    LANES,
    add_product,
    load,
    same,
    store,
    times,
    where_positive,
)
from batman_env.agents.networks.scoring import (
    FEATURE_TASTE,
    HIDDEN_TASTE,
    SECOND_LOAD,
    hidden_layer,
    logit_of,
)
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.state import Array
from batman_training.spaces.reader import Features

NEGLIGIBLE = -25.0  # The gradient of a log-probability under this is lost in rounding anyway.
NO_LUCK = np.empty(0, np.float32)


class Chances(torch.autograd.Function):
    """The log-probability of each position's action, and the entropy of its choice.

    With `luck`, a number from 0 to 1 for each position, it first draws `actions` in place.
    """

    @staticmethod
    def forward(
        context: Any,
        heads: Tensor,
        weight: Tensor,
        bias: Tensor,
        features: Features,
        actions: np.ndarray,
        luck: np.ndarray,
    ) -> tuple[Tensor, Tensor]:
        count = int((features.spans[:, 1] - features.spans[:, 0]).sum())
        layer = pack(weight.detach().numpy(), bias.detach().numpy(), LANES)
        given: tuple[Any, ...] = (heads.detach().numpy(), *features[1:], actions)
        # For each legal action: its hidden layer, its log-probability and its probability.
        kept: tuple[Any, ...] = (
            np.empty((count, LANES), np.float32),
            *np.empty((2, count), np.float32),
        )
        chosen, entropies = np.empty((2, len(heads)), np.float32)
        _forward(*(layer, *given, luck, *kept, chosen, entropies))
        context.arrays = (*given, *kept, entropies)
        return torch.from_numpy(chosen), torch.from_numpy(entropies)

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        for_heads = np.empty_like(context.arrays[0])
        for_layer = np.zeros((ACTION_FEATURES + 1, LANES), np.float32)
        given = (slope.contiguous().numpy() for slope in slopes)
        _backward(*(*context.arrays, *given, for_heads, for_layer))
        gradients = (for_heads, for_layer[:-1].T.copy(), for_layer[-1])
        return *map(torch.from_numpy, gradients), None, None, None


@compiled
def _forward(
    layer: Array,
    heads: Array,
    spans: Array,
    action: Array,
    legal: Array,
    actions: Array,
    luck: Array,
    hidden: Array,
    log_probs: Array,
    probs: Array,
    chosen: Array,
    entropies: Array,
) -> None:
    at = 0
    for row in range(len(heads)):
        start, count = spans[row, 0], spans[row, 1] - spans[row, 0]
        best, whole = np.float32(-math.inf), np.float32(0)
        for i in range(count):
            lanes = hidden_layer(layer, heads[row], action[start + i])
            store(hidden, (at + i) * LANES, lanes)
            log_probs[at + i] = logit_of(lanes, heads[row], action[start + i])
            best = max(best, log_probs[at + i])
        for i in range(at, at + count):
            log_probs[i] -= best
            probs[i] = math.exp(log_probs[i]) if log_probs[i] > NEGLIGIBLE else 0
            whole += probs[i]
        log_whole, share = math.log(whole), np.float32(1) / whole
        entropy, so_far, chosen[row] = np.float32(0), np.float32(0), -math.inf
        for i in range(count):
            log_probs[at + i] -= log_whole
            probs[at + i] *= share
            entropy -= probs[at + i] * log_probs[at + i]
            if len(luck) and so_far <= luck[row] and probs[at + i] > 0:
                actions[row] = legal[start + i]
            so_far += probs[at + i]
            chosen[row] = log_probs[at + i] if legal[start + i] == actions[row] else chosen[row]
        entropies[row] = entropy
        at += count


@compiled
def _backward(
    heads: Array,
    spans: Array,
    action: Array,
    legal: Array,
    actions: Array,
    hidden: Array,
    log_probs: Array,
    probs: Array,
    entropies: Array,
    chosen_slopes: Array,
    entropy_slopes: Array,
    for_heads: Array,
    for_layer: Array,
) -> None:
    at = 0
    for row in range(len(heads)):
        context, for_hidden, for_first, for_last = same(0), same(0), same(0), same(0)
        for k in range(spans[row, 0], spans[row, 1]):
            slope = chosen_slopes[row] * (np.float32(legal[k] == actions[row]) - probs[at])
            slope -= entropy_slopes[row] * probs[at] * (log_probs[at] + entropies[row])
            lanes, features = load(hidden, at * LANES), action[k]
            at += 1
            if slope == 0:
                continue
            for_hidden = add_product(for_hidden, slope, lanes)
            for_first = add_product(for_first, slope, load(features, 0))
            for_last = add_product(for_last, slope, load(features, SECOND_LOAD))
            inner = where_positive(lanes, times(slope, load(heads[row], HIDDEN_TASTE)))
            context = add_product(context, inner, 1)
            for f in range(ACTION_FEATURES):
                store(
                    for_layer,
                    f * LANES,
                    add_product(load(for_layer, f * LANES), features[f], inner),
                )
        biases = ACTION_FEATURES * LANES
        store(for_layer, biases, add_product(load(for_layer, biases), context, 1))
        store(for_heads[row], 0, context)
        store(for_heads[row], HIDDEN_TASTE, for_hidden)
        store(for_heads[row], FEATURE_TASTE, for_first)
        store(for_heads[row], FEATURE_TASTE + SECOND_LOAD, for_last)
