"""Work on a short row of numbers all at once, with one bit of an integer for each of them.

These are LLVM's vector operations, which every CPU has in some form. No rule lives here.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import int32_t
from numba.extending import intrinsic

INT16, INT64 = ir.IntType(16), ir.IntType(64)
LANES = 32  # at most. Rows are padded to this, since LLVM is slow with other lengths.


def equal_finder(width: int) -> Any:
    """`find(numbers, value)` sets bit `i` where the int16 `numbers[i]` equals `value`."""

    @intrinsic
    def find(_typing: Any, numbers: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
            row = _load_padded(builder, _row(context, builder, numbers, args[0], width))
            values = _repeat(builder, builder.trunc(args[1], INT16), LANES)
            return _to_bits(builder, builder.icmp_signed("==", row, values), width)

        return types.int64(numbers, types.int64), emit

    return find


def member_finder(width: int) -> Any:
    """`find(numbers, word, first)` sets bit `i` where `word` has the bit `numbers[i] - first`."""

    @intrinsic
    def find(_typing: Any, numbers: Any, word: Any, first: Any) -> Any:
        def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
            row = _load_padded(builder, _row(context, builder, numbers, args[0], width))
            places = builder.sub(row, _repeat(builder, builder.trunc(args[2], INT16), LANES))
            inside = builder.icmp_unsigned("<", places, places.type(64))
            words = _repeat(builder, args[1], LANES)
            shifts = builder.zext(builder.and_(places, places.type(63)), words.type)
            found = builder.trunc(builder.lshr(words, shifts), inside.type)
            return _to_bits(builder, builder.and_(found, inside), width)

        return types.int64(numbers, types.int64, types.int64), emit

    return find


def bit_writer(width: int, number: Any = types.float32, adds: bool = False) -> Any:
    """`write(row, bits, amount)` writes `amount` where a bit is set, and 0 elsewhere.

    With `adds` it adds them to a row of floats.
    """

    @intrinsic
    def write(_typing: Any, row: Any, bits: Any, amount: Any) -> Any:
        def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
            place = _row(context, builder, row, args[0], width)
            amounts = _repeat(builder, args[2], width)
            new = builder.select(_from_bits(builder, args[1], width), amounts, amounts.type(None))
            if adds:
                new = builder.fadd(builder.load(place, align=1), new)
            builder.store(new, place, align=1)
            return context.get_dummy_value()

        return types.void(row, types.int64, number), emit

    return write


@intrinsic
def write_rotated(_typing: Any, row: Any, numbers: Any, whole: Any, first: Any, count: Any) -> Any:
    """Write `count` of four numbers, each divided by `whole`, from `first` on and round. Then 0."""

    def emit(context: Any, builder: Any, _types: Any, args: Any) -> Any:
        shares = builder.load(_row(context, builder, numbers, args[1], 4), align=1)
        divisors = _repeat(builder, args[2], 4)
        if isinstance(numbers.dtype, types.Integer):
            shares = builder.sitofp(shares, divisors.type)
        shares = builder.fdiv(shares, divisors)
        firsts, counts = (_repeat(builder, builder.trunc(each, int32_t), 4) for each in args[3:])
        places = counts.type([0, 1, 2, 3])
        sources = builder.add(places, firsts)
        wraps = builder.icmp_signed(">=", sources, counts)
        sources = builder.select(wraps, builder.sub(sources, counts), sources)
        rotated = shares
        for place in map(int32_t, range(4)):
            share = builder.extract_element(shares, builder.extract_element(sources, place))
            rotated = builder.insert_element(rotated, share, place)
        new = builder.select(builder.icmp_signed("<", places, counts), rotated, shares.type(None))
        builder.store(new, _row(context, builder, row, args[0], 4), align=1)
        return context.get_dummy_value()

    return types.void(row, numbers, types.float32, types.int64, types.int64), emit


def _row(context: Any, builder: Any, array_type: Any, array: Any, width: int) -> Any:
    """A pointer to the array's first `width` numbers, which must lie side by side."""
    data = context.make_array(array_type)(context, builder, array).data
    number = context.get_data_type(array_type.dtype)
    return builder.bitcast(data, ir.VectorType(number, width).as_pointer())


def _repeat(builder: Any, value: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, width)(None), value, int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(int32_t, width)(None))


def _load_padded(builder: Any, place: Any) -> Any:
    row = builder.load(place, align=1)
    lanes = ir.VectorType(int32_t, LANES)([min(lane, row.type.count) for lane in range(LANES)])
    return builder.shuffle_vector(row, row.type(None), lanes)


def _to_bits(builder: Any, flags: Any, width: int) -> Any:
    bits = builder.zext(builder.bitcast(flags, int32_t), INT64)
    return builder.and_(bits, INT64((1 << width) - 1))


def _from_bits(builder: Any, bits: Any, width: int) -> Any:
    flags = builder.bitcast(builder.trunc(bits, int32_t), ir.VectorType(ir.IntType(1), LANES))
    return builder.shuffle_vector(flags, flags, ir.VectorType(int32_t, width)(list(range(width))))
