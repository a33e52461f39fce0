"""A small network in compiled code, one position at a time.

A layer is an array of blocks by rows by `BLOCK`. Each block gives `BLOCK` outputs: its first row
holds their biases, and each further row the weights of one input.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import stack_record
from batman_env.engine.state import Array

BLOCK = 32
STRIDE = 4  # inputs come in fours, so that four sums can run side by side
MAX_WIDTH = 256

Layers: TypeAlias = tuple[Array, Array, Array]

spare_units = stack_record(np.dtype([("at", np.float32, (MAX_WIDTH,))]))


@intrinsic
def _run_block(_typing: Any, block: Any, inputs: Any, count: Any, outputs: Any) -> Any:
    """Numba does not keep a row of sums in vector registers by itself."""

    def emit(context: Any, builder: Any, kinds: Any, args: Any) -> Any:
        row, i32 = ir.VectorType(ir.FloatType(), BLOCK), cgutils.int32_t
        weights, x, y = (
            context.make_array(kinds.args[i])(context, builder, args[i]).data for i in (0, 1, 3)
        )
        weights = builder.bitcast(weights, row.as_pointer())
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(row, [row] * 3), f"llvm.fmuladd.v{BLOCK}f32"
        )
        sums = [cgutils.alloca_once_value(builder, row(None)) for _ in range(STRIDE)]
        index = cgutils.intp_t
        with cgutils.for_range_slice(builder, index(0), args[2], index(STRIDE)) as (first, _):
            for offset, total in enumerate(sums):
                value = builder.load(builder.gep(x, [builder.add(first, index(offset))]))
                value = builder.insert_element(row(None), value, i32(0))
                value = builder.shuffle_vector(value, value, ir.VectorType(i32, BLOCK)(None))
                place = builder.gep(weights, [builder.add(first, index(offset + 1))])
                terms = [value, builder.load(place, align=4), builder.load(total)]
                builder.store(builder.call(multiply_add, terms), total)
        result = builder.load(weights, align=4)
        for total in sums:
            result = builder.fadd(result, builder.load(total))
        builder.store(result, builder.bitcast(y, row.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.void(block, inputs, types.intp, outputs), emit


@compiled
def _run_hidden_layer(layer: Array, inputs: Array, outputs: Array) -> None:
    for block in range(len(layer)):
        _run_block(layer[block], inputs, layer.shape[1] - 1, outputs[block * BLOCK :])
    for unit in range(len(layer) * BLOCK):
        outputs[unit] = max(outputs[unit], np.float32(0))


@compiled
def run_network(layers: Layers, facts: Array, outcomes: int, chances: Array) -> None:
    """Write the chances of `outcomes` outcomes. `chances` needs room for a block."""
    first, second = spare_units().at, spare_units().at
    _run_hidden_layer(layers[0], facts, first)
    _run_hidden_layer(layers[1], first, second)
    _run_block(layers[2][0], second, layers[2].shape[1] - 1, chances)
    total = np.float32(0)
    for outcome in range(outcomes):
        chances[outcome] = math.exp(min(max(chances[outcome], np.float32(-30)), np.float32(30)))
        total += chances[outcome]
    for outcome in range(outcomes):
        chances[outcome] /= total


def pack_layer(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """From torch's layout to blocks that begin on a cache line, which doubles the speed."""
    blocks, rows = -(-len(bias) // BLOCK), weight.shape[1] + 1
    padded = np.zeros((blocks * BLOCK, rows), np.float32)
    padded[: len(bias), 0], padded[: len(bias), 1:] = bias, weight
    room = np.empty(padded.size + 16, np.float32)
    layer = room[-room.ctypes.data % 64 // 4 :][: padded.size].reshape(blocks, rows, BLOCK)
    layer[:] = padded.reshape(blocks, BLOCK, rows).transpose(0, 2, 1)
    return layer
