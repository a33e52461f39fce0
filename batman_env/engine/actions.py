"""Actions: a space's number moves there, `rules.yes` and `rules.no` answer a question."""

from numba import types

from batman_env.engine import bitsets
from batman_env.engine.moves import can_reach
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.lanes import bit_writer
from batman_env.engine.state import Array, Phase, State
from batman_env.engine.tables import Tables
from batman_env.engine.turns import announce, join_free_for_all, may_announce, move

ILLEGAL = -1
CHUNK = 16  # Every board has more spaces, since it has a circle for each chip.

write_chunk = bit_writer(CHUNK, types.int8)


@compiled
def may_say_yes(game: State, rules: Tables) -> bool:
    if game.phase == Phase.ANNOUNCE:
        return may_announce(game, rules)
    return game.phase == Phase.FREE_FOR_ALL


@compiled
def may_say_no(game: State) -> bool:
    return game.phase == Phase.ANNOUNCE or game.phase == Phase.FREE_FOR_ALL


@compiled
def is_legal(game: State, rules: Tables, action: int) -> bool:
    """Safe for any integer."""
    if game.phase == Phase.MOVE:
        return 0 <= action < rules.spaces and can_reach(game, action)
    if action == rules.yes:
        return may_say_yes(game, rules)
    return action == rules.no and may_say_no(game)


@compiled
def count_legal(game: State, rules: Tables) -> int:
    if game.phase == Phase.MOVE:
        return bitsets.count(game.reachable, rules.words)
    return may_say_yes(game, rules) + may_say_no(game)


@compiled
def nth_legal(game: State, rules: Tables, n: int) -> int:
    if game.phase == Phase.MOVE:
        return bitsets.nth(game.reachable, rules.words, n)
    return rules.yes if n == 0 and may_say_yes(game, rules) else rules.no


@compiled
def passing_action(game: State, rules: Tables) -> int:
    """Staying put, or NO: always legal."""
    return game.position[game.player] if game.phase == Phase.MOVE else rules.no


@compiled
def write_mask(game: State, rules: Tables, seat: int, mask: Array) -> None:
    """All zero for a seat that is not to act."""
    to_act = seat == game.player
    moving = to_act and game.phase == Phase.MOVE
    last = rules.spaces - CHUNK  # It overlaps the chunk before it.
    for first in range(0, last, CHUNK):
        write_chunk(mask[first:], game.reachable[first >> 6] >> (first & 63), moving)
    write_chunk(mask[last:], bitsets.members_from(game.reachable, last, CHUNK), moving)
    mask[rules.yes] = to_act and may_say_yes(game, rules)
    mask[rules.no] = to_act and may_say_no(game)


@compiled
def write_legal_set(game: State, rules: Tables, legal: Array) -> None:
    """The mask of the player to act, as a bitset."""
    if game.phase == Phase.MOVE:
        for word in range(len(legal)):
            legal[word] = game.reachable[word] if word < rules.words else 0
        return
    bitsets.clear(legal, len(legal))
    if may_say_yes(game, rules):
        bitsets.add(legal, rules.yes)
    if may_say_no(game):
        bitsets.add(legal, rules.no)


@compiled
def decide(game: State, rules: Tables, action: int) -> None:
    """Carry out a legal action, up to the next die or decision."""
    if game.phase == Phase.MOVE:
        move(game, rules, action)
    elif game.phase == Phase.ANNOUNCE:
        announce(game, action == rules.yes)
    else:
        join_free_for_all(game, rules, action == rules.yes)
