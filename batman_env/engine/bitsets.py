"""Sets of spaces or of actions, as rows of 64-bit words. Only the first `words` of a row count."""

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit
from batman_env.engine.state import Array

NONE = -1


@compiled
def has(bits: Array, member: int) -> bool:
    return (bits[member >> 6] >> (member & 63)) & 1 == 1


@compiled
def add(bits: Array, member: int) -> None:
    bits[member >> 6] |= 1 << (member & 63)


@compiled
def remove(bits: Array, member: int) -> None:
    bits[member >> 6] &= ~(1 << (member & 63))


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
    place, members = 0, bits[found]
    for width in (32, 16, 8, 4, 2, 1):
        lower = count_bits((members >> place) & ((1 << width) - 1))
        beyond = n >= lower
        n -= beyond * lower
        place += beyond * width
    return found * 64 + place
