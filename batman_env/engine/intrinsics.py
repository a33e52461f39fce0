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
