"""A dense layer for one input at a time, in compiled code."""

import numpy as np

from batman_env.agents.networks.lanes import LANES, add_product, aligned, larger, load, store
from batman_env.engine.runtime.compiling import compiled_apart
from batman_env.engine.state import Array

BLOCK = 4 * LANES  # of a layer's outputs, worked out together


def pack(weight: np.ndarray, bias: np.ndarray, multiple: int = BLOCK) -> np.ndarray:
    """A layer as `apply_layer` reads it: a row for each input, and the biases last."""
    outputs, inputs = weight.shape
    layer = aligned(inputs + 1, -(-outputs // multiple) * multiple)
    layer[:, outputs:] = 0
    layer[:-1, :outputs], layer[-1, :outputs] = weight.T, bias
    return layer


@compiled_apart
def apply_layer(layer: Array, inputs: Array, floor: float, active: Array, out: Array) -> None:
    """Outputs under `floor` are raised to it. Most inputs are 0, and those are skipped."""
    biases, width = layer.shape[0] - 1, layer.shape[1]
    count = np.uint64(0)
    for i in range(biases):
        active[count] = i
        count += np.uint64(inputs[i] != 0)
    for block in range(0, width, BLOCK):
        at = biases * width + block
        a, b = load(layer, at), load(layer, at + LANES)
        c, d = load(layer, at + 2 * LANES), load(layer, at + 3 * LANES)
        for n in range(count):
            x, at = inputs[active[n]], active[n] * width + block
            a = add_product(a, x, load(layer, at))
            b = add_product(b, x, load(layer, at + LANES))
            c = add_product(c, x, load(layer, at + 2 * LANES))
            d = add_product(d, x, load(layer, at + 3 * LANES))
        store(out, block, larger(a, floor))
        store(out, block + LANES, larger(b, floor))
        store(out, block + 2 * LANES, larger(c, floor))
        store(out, block + 3 * LANES, larger(d, floor))
