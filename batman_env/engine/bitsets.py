"""Sets of spaces or of actions, as rows of 64-bit words. Only the first `words` of a row count."""

from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import Array, count_bits, lowest_bit, nth_bit, unsigned

NONE = -1


@compiled
def has(bits: Array, member: int) -> bool:
    return (bits[unsigned(member >> 6)] >> (member & 63)) & 1 == 1


@compiled
def add(bits: Array, member: int) -> None:
    bits[unsigned(member >> 6)] |= 1 << (member & 63)


@compiled
def remove(bits: Array, member: int) -> None:
    bits[unsigned(member >> 6)] &= ~(1 << (member & 63))


@compiled
def only(member: int, word: int) -> int:
    """One word of the set that has only this member."""
    return (member >> 6 == word) << (member & 63)


@compiled
def members_from(bits: Array, first: int, count: int) -> int:
    """A word whose lowest `count` bits are the set's from `first` on. Its others mean nothing."""
    low, high = bits[first >> 6], bits[(first + count - 1) >> 6]
    shift = first & 63
    return (low >> shift) & ~(-2 << (63 - shift)) | (high << 1) << (63 - shift)


@compiled
def clear(bits: Array, words: int) -> None:
    for word in range(words):
        bits[word] = 0


@compiled
def count(bits: Array, words: int) -> int:
    total = 0
    for word in range(words):
        total += count_bits(bits[word])
    return total


@compiled
def first_after(bits: Array, words: int, after: int) -> int:
    first = after + 1
    wanted = -1 << (first & 63)
    for word in range(first >> 6, words):
        members = bits[word] & wanted
        if members != 0:
            return word * 64 + lowest_bit(members)
        wanted = -1
    return NONE


@compiled
def nth(bits: Array, words: int, n: int) -> int:
    """Counting from 0. It multiplies where it could branch, since `n` is random."""
    found = 0
    for word in range(words - 1):
        beyond = (word == found) & (n >= count_bits(bits[word]))
        n -= beyond * count_bits(bits[word])
        found += beyond
    return found * 64 + nth_bit(bits[found], n)
