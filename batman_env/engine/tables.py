"""The options and the board, as one record that compiled code reads. It is passed as `rules`."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import record_reader, stack_record
from batman_env.engine.runtime.records import Bool, Int64, Ints, record_dtype
from batman_env.engine.state import HIGHEST_ROLL, MAX_PLAYERS, MAX_SPACES, SIDES, WORDS, Memory

MAX_LINKS = 4096
MAX_WAYS = 5 * MAX_SPACES + 2 * MAX_LINKS  # four sides and a shaft from each space, and the links
NO_WAY = 2 * MAX_SPACES  # the distance to a space that cannot be reached
NO_MANHOLE = -1
NO_CIRCLE = -1
ROLLS = HIGHEST_ROLL + 1


class Tables:
    """The two large tables are packed by the board's real size, so few of their pages are used."""

    players: Int64
    emblems_needed: Int64
    explosions: Int64
    max_turns: Int64
    race: Bool
    battle_die: Annotated[Ints, np.int8, SIDES]
    spaces: Int64
    words: Int64
    yes: Int64
    no: Int64
    circles: Int64
    farthest_from_penguin: Int64
    start: Annotated[Ints, np.int16, MAX_PLAYERS]  # by seat
    circle_space: Annotated[Ints, np.int16, MAX_SPACES]
    circle_at: Annotated[Ints, np.int16, MAX_SPACES]
    is_battle_space: Annotated[Ints, np.int8, MAX_SPACES]
    is_manhole: Annotated[Ints, np.int8, MAX_SPACES]
    is_underground: Annotated[Ints, np.int8, MAX_SPACES]
    penguin_distance: Annotated[Ints, np.int16, MAX_SPACES]  # to the nearest Battle Space
    first_way: Annotated[Ints, np.int16, MAX_SPACES + 1]  # a space's ways end at the next one's
    way_to: Annotated[Ints, np.int16, MAX_WAYS]
    way_manhole: Annotated[Ints, np.int16, MAX_WAYS]  # for a shaft, the manhole on top of it
    distances: Annotated[Ints, np.int16, MAX_SPACES * MAX_SPACES]
    within: Annotated[Ints, np.int64, MAX_SPACES * ROLLS * WORDS]


TABLES = record_dtype(Tables)

as_tables: Callable[[Memory], Tables] = record_reader(TABLES)
space_list = stack_record(np.dtype([("at", np.int16, (MAX_SPACES + MAX_PLAYERS,))]))


@compiled
def distance(rules: Tables, origin: int, target: int) -> int:
    """Steps along the ways that one may walk, with no figure on the board."""
    return rules.distances[origin * rules.spaces + target]


@compiled
def within_index(rules: Tables, origin: int, steps: int) -> int:
    """Where `rules.within` holds the set of spaces at most `steps` from `origin`."""
    return (origin * ROLLS + steps) * rules.words


@compiled
def measure_distances(memory: Memory) -> None:
    """Fill `distances` and `within` from the ways, by a breadth-first search from each space."""
    rules = as_tables(memory)
    queue = space_list().at
    for origin in range(rules.spaces):
        row = origin * rules.spaces
        for space in range(rules.spaces):
            rules.distances[row + space] = NO_WAY
        rules.distances[row + origin] = 0
        queue[0] = origin
        visited, queued = 0, 1
        while visited < queued:
            space = queue[visited]
            visited += 1
            steps = rules.distances[row + space]
            for budget in range(steps, ROLLS):
                rules.within[within_index(rules, origin, budget) + space // 64] |= 1 << space % 64
            for way in range(rules.first_way[space], rules.first_way[space + 1]):
                if rules.distances[row + rules.way_to[way]] == NO_WAY:
                    rules.distances[row + rules.way_to[way]] = steps + 1
                    queue[queued] = rules.way_to[way]
                    queued += 1
