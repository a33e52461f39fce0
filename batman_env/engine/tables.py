"""The options and the board, as one record that compiled code reads. It is passed as `rules`."""

from typing import Any, TypeAlias

import numpy as np

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import record_reader, stack_record
from batman_env.engine.state import HIGHEST_ROLL, MAX_PLAYERS, MAX_SPACES, WORDS, Memory

MAX_LINKS = 4096
MAX_WAYS = 5 * MAX_SPACES + 2 * MAX_LINKS  # four sides and a shaft from each space, and the links
NO_WAY = 2 * MAX_SPACES  # the distance to a space that cannot be reached
NO_MANHOLE = -1
NO_CIRCLE = -1
ROLLS = HIGHEST_ROLL + 1

# The two large tables are packed by the board's real size, so only their first pages are touched.
TABLES = np.dtype(
    [
        ("players", np.int64),
        ("emblems_needed", np.int64),
        ("explosions", np.int64),
        ("max_turns", np.int64),
        ("race", np.bool_),
        ("battle_die", np.int8, (6,)),
        ("spaces", np.int64),
        ("words", np.int64),
        ("yes", np.int64),
        ("no", np.int64),
        ("circles", np.int64),
        ("farthest_from_penguin", np.int64),
        ("start", np.int16, (MAX_PLAYERS,)),  # by seat
        ("circle_space", np.int16, (MAX_SPACES,)),
        ("circle_at", np.int16, (MAX_SPACES,)),
        ("is_battle_space", np.int8, (MAX_SPACES,)),
        ("is_manhole", np.int8, (MAX_SPACES,)),
        ("is_underground", np.int8, (MAX_SPACES,)),
        ("penguin_distance", np.int16, (MAX_SPACES,)),  # to the nearest Battle Space
        ("first_way", np.int16, (MAX_SPACES + 1,)),  # a space's ways end where the next one's begin
        ("way_to", np.int16, (MAX_WAYS,)),
        ("way_manhole", np.int16, (MAX_WAYS,)),  # for a shaft, the manhole on top of it
        ("distances", np.int16, (MAX_SPACES * MAX_SPACES,)),
        ("within", np.int64, (MAX_SPACES * ROLLS * WORDS,)),
    ],
    align=True,
)

Tables: TypeAlias = Any

as_tables = record_reader(TABLES)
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
