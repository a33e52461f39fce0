"""Sixteen float32s that compiled code adds or multiplies at once. LLVM fits them to any CPU.

Numba's own loops over so few numbers spend most of their time on starting and stopping.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_PLACES = ir.VectorType(cgutils.int32_t, LANES)
_FUSED = ("contract",)  # A product and a sum may become one instruction.


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def aligned(*shape: int) -> np.ndarray:
    """Arbitrary float32s that begin on a cache line, where `load` is twice as fast."""
    count = math.prod(shape)
    spare = np.empty(count + LANES, np.float32)
    return spare[-spare.ctypes.data // 4 % LANES :][:count].reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _is_floats(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_typing: Any, array: Any, start: Any) -> Any:
    """The lanes from `start` on, counted in the flattened array."""

    def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return (_LANES(array, types.int64), emit) if _is_floats(array) else None


@intrinsic
def store(_typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.int64, _LANES), emit) if _is_floats(array) else None


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _PLACES(None))


def _operation(operate: Callable[..., Any], *operands: Any) -> Any:
    """Each operand is lanes, or one number that stands for sixteen of itself."""

    def emit(_context: Any, builder: Any, _types: Any, args: Any) -> Any:
        return operate(builder, *(_spread(builder, each) for each in args))

    return _LANES(*(each if each == _LANES else types.float32 for each in operands)), emit


@intrinsic
def same(_typing: Any, number: Any) -> Any:
    return _operation(lambda _, lanes: lanes, number)


@intrinsic
def times(_typing: Any, a: Any, b: Any) -> Any:
    return _operation(lambda builder, a, b: builder.fmul(a, b), a, b)


@intrinsic
def add_product(_typing: Any, total: Any, a: Any, b: Any) -> Any:
    """`total + a * b`."""

    def operate(builder: Any, total: Any, a: Any, b: Any) -> Any:
        return builder.fadd(total, builder.fmul(a, b, flags=_FUSED), flags=_FUSED)

    return _operation(operate, total, a, b)


@intrinsic
def larger(_typing: Any, a: Any, b: Any) -> Any:
    return _operation(lambda ir, a, b: ir.select(ir.fcmp_ordered(">", a, b), a, b), a, b)


@intrinsic
def smaller(_typing: Any, a: Any, b: Any) -> Any:
    return _operation(lambda ir, a, b: ir.select(ir.fcmp_ordered("<", a, b), a, b), a, b)


@intrinsic
def where_positive(_typing: Any, sign: Any, lanes: Any) -> Any:
    """`lanes` where `sign` is above 0, and 0 elsewhere."""

    def operate(builder: Any, sign: Any, lanes: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", sign, _VECTOR(None)), lanes, _VECTOR(None))

    return _operation(operate, sign, lanes)


@intrinsic
def total(_typing: Any, lanes: Any) -> Any:
    def emit(_context: Any, builder: Any, _types: Any, args: Any) -> Any:
        sums = args[0]
        for half in (8, 4, 2, 1):
            partners = _PLACES([lane ^ half for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return types.float32(_LANES), emit
