"""The last step of a `spaces` or `tells` actor, compiled for the CPU.

It leads from a position's head to its action's chance. In torch, each legal action needs a copy of
its position's head, and that takes most of the time. `SpaceActor.logits` is the same arithmetic in
torch, and a test holds the two together.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from batman_env.agents.networks.spaces import (
    FEATURE_WEIGHTS,
    HIDDEN_WEIGHTS,
    Features,
    hidden_layer,
    logit_of,
)
from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import Array
from batman_env.jit.lanes import LANES, add_product, load, pack, same, store, times, where_positive

NEGLIGIBLE = -25.0  # The gradient of a log-probability under this is lost in rounding anyway.
NO_UNIFORMS = np.empty(0, np.float32)


class Chances(torch.autograd.Function):
    """The log-probability of each position's action, and the entropy of its choice.

    With `uniforms`, a number from 0 to 1 for each position, it first draws `actions` in place.
    """

    @staticmethod
    def forward(
        context: Any,
        heads: Tensor,
        weight: Tensor,
        bias: Tensor,
        features: Features,
        actions: np.ndarray,
        uniforms: np.ndarray,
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
        _forward(*(layer, *given, uniforms, *kept, chosen, entropies))
        context.arrays = (*given, *kept, entropies)
        return torch.from_numpy(chosen), torch.from_numpy(entropies)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        for_heads = np.empty_like(context.arrays[0])
        for_layer = np.zeros((context.arrays[2].shape[1] + 1, LANES), np.float32)
        given = (gradient.contiguous().numpy() for gradient in gradients)
        _backward(*(*context.arrays, *given, for_heads, for_layer))
        found = (for_heads, for_layer[:-1].T.copy(), for_layer[-1])
        return *map(torch.from_numpy, found), None, None, None


@compiled
def _forward(
    layer: Array,
    heads: Array,
    spans: Array,
    action: Array,
    legal: Array,
    actions: Array,
    uniforms: Array,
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
            log_probs[at + i] = logit_of(layer, lanes, heads[row], action[start + i])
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
            if len(uniforms) and so_far <= uniforms[row] and probs[at + i] > 0:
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
    chosen_gradients: Array,
    entropy_gradients: Array,
    for_heads: Array,
    for_layer: Array,
) -> None:
    at, width = 0, action.shape[1]
    second = width - LANES  # where the second load of an action's features begins
    for row in range(len(heads)):
        context, for_hidden, for_first, for_last = same(0), same(0), same(0), same(0)
        for k in range(spans[row, 0], spans[row, 1]):
            gradient = chosen_gradients[row] * (np.float32(legal[k] == actions[row]) - probs[at])
            gradient -= entropy_gradients[row] * probs[at] * (log_probs[at] + entropies[row])
            lanes, features = load(hidden, at * LANES), action[k]
            at += 1
            if gradient == 0:
                continue
            for_hidden = add_product(for_hidden, gradient, lanes)
            for_first = add_product(for_first, gradient, load(features, 0))
            for_last = add_product(for_last, gradient, load(features, second))
            inner = where_positive(lanes, times(gradient, load(heads[row], HIDDEN_WEIGHTS)))
            context = add_product(context, inner, 1)
            for f in range(width):
                store(
                    for_layer,
                    f * LANES,
                    add_product(load(for_layer, f * LANES), features[f], inner),
                )
        biases = width * LANES
        store(for_layer, biases, add_product(load(for_layer, biases), context, 1))
        store(for_heads[row], 0, context)
        store(for_heads[row], HIDDEN_WEIGHTS, for_hidden)
        store(for_heads[row], FEATURE_WEIGHTS, for_first)
        store(for_heads[row], FEATURE_WEIGHTS + second, for_last)
