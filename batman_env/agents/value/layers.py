"""Running a value network in compiled code, on one position."""

import math
from typing import TypeAlias

import numpy as np

from batman_env.agents.networks.dense import apply_layer, pack
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import stack_record
from batman_env.engine.state import Array

MAX_WIDTH = 256

Layers: TypeAlias = tuple[Array, Array, Array]

spare_units = stack_record(np.dtype([("at", np.float32, (MAX_WIDTH,))]))
spare_places = stack_record(np.dtype([("at", np.uint16, (MAX_WIDTH + 1,))]))


def pack_layers(weights: list[np.ndarray]) -> Layers:
    """From the weight and the bias of each layer in turn, as torch shapes them."""
    first, second, last = map(pack, weights[::2], weights[1::2])
    return first, second, last


@compiled
def run_network(layers: Layers, facts: Array, outcomes: int, chances: Array) -> None:
    """Write the chances of so many outcomes. `chances` comes from `spare_units`."""
    first, second, active = spare_units().at, spare_units().at, spare_places().at
    apply_layer(layers[0], facts[:], 0.0, active, first[:])
    apply_layer(layers[1], first[:], 0.0, active, second[:])
    apply_layer(layers[2], second[:], -30.0, active, chances[:])
    total = np.float32(0)
    for outcome in range(outcomes):
        chances[outcome] = math.exp(min(chances[outcome], np.float32(30)))
        total += chances[outcome]
    for outcome in range(outcomes):
        chances[outcome] /= total
