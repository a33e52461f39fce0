"""A few machine operations that Numba does not offer. No rule lives here."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def count_bits(_typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _context, builder, _types, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def emit(_context: Any, builder: Any, _types: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def copy_record(_typing: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
        cgutils.raw_memcpy(builder, args[0], args[1], cgutils.intp_t(target.size), 1)
        return context.get_dummy_value()

    return types.void(target, target), emit


@intrinsic
def fetch_and_add(_typing: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]` and return what it was, safely among threads."""

    def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
        data = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, args[1], "monotonic")

    return types.int64(counter, types.int64), emit


def record_reader(dtype: np.dtype) -> Any:
    """A function that reads plain bytes as one record of `dtype`.

    Passing bytes from Python costs a tenth of passing a NumPy record, and so does copying them.
    """
    record = from_dtype(dtype)

    @intrinsic
    def read(_typing: Any, memory: Any) -> Any:
        def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
            data = context.make_array(memory)(context, builder, args[0]).data
            return builder.bitcast(data, context.get_value_type(record))

        return record(memory), emit

    return read


def stack_record(dtype: np.dtype) -> Any:
    """A function that gives its caller a blank record of `dtype`, valid until the caller returns.

    The record starts with arbitrary contents.
    """
    record = from_dtype(dtype)

    @intrinsic
    def make(_typing: Any) -> Any:
        def emit(context: Any, builder: Any, _types: Any, _args: Any) -> Any:
            with builder.goto_entry_block():
                words = builder.alloca(ir.ArrayType(ir.IntType(64), (dtype.itemsize + 7) // 8))
            return builder.bitcast(words, context.get_value_type(record))

        return record(), emit

    return make


def bit_adder(width: int) -> Any:
    """`add(floats, bits, amount)` adds at once to each of `width` float32s whose bit is set."""

    @intrinsic
    def add(_typing: Any, floats: Any, bits: Any, amount: Any) -> Any:
        def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
            row = ir.VectorType(ir.FloatType(), width)
            data = context.make_array(floats)(context, builder, args[0]).data
            place = builder.bitcast(data, row.as_pointer())
            chosen = builder.trunc(args[1], ir.IntType(width))
            chosen = builder.bitcast(chosen, ir.VectorType(ir.IntType(1), width))
            first = builder.insert_element(row(None), args[2], cgutils.int32_t(0))
            amounts = builder.shuffle_vector(
                first, first, ir.VectorType(cgutils.int32_t, width)(None)
            )
            added = builder.select(chosen, amounts, row(None))
            builder.store(builder.fadd(builder.load(place, align=4), added), place, align=4)
            return context.get_dummy_value()

        return types.void(floats, types.int64, types.float32), emit

    return add
