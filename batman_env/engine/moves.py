"""Where a move may end.

`walk` is the rule, step by step. `look_up` gives the same spaces from the distance tables, and is
used whenever no closed shaft is in reach.
"""

import numpy as np

from batman_env.engine import bitsets
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import stack_record
from batman_env.engine.state import CHIPS, MAX_PLAYERS, State
from batman_env.engine.tables import NO_MANHOLE, Tables, distance, space_list, within_index

NO_SPACE = bitsets.NONE

seat_list = stack_record(np.dtype([("at", np.int64, (MAX_PLAYERS,))]))


@compiled
def find_moves(game: State, rules: Tables) -> None:
    """Set `game.reachable` for the roll. A move cannot end on another Batman, but one may stay."""
    if not look_up(game, rules):
        walk(game, rules)
    for seat in range(rules.players):
        bitsets.remove(game.reachable, game.position[seat])
    bitsets.add(game.reachable, game.position[game.player])


@compiled
def other_batman_on(game: State, rules: Tables, space: int) -> bool:
    found = False
    for seat in range(rules.players):
        found |= (seat != game.player) & (game.position[seat] == space)
    return found


@compiled
def walk(game: State, rules: Tables) -> None:
    """A space costs 1, or 0 with another Batman on it. A Batman on a manhole closes its shaft."""
    bitsets.clear(game.reachable, rules.words)
    # A breadth-first search, in which the free spaces join the queue at its front.
    queue, steps_left = space_list().at, space_list().at
    front, back = MAX_PLAYERS, MAX_PLAYERS + 1
    here = queue[front] = game.position[game.player]
    steps_left[here] = game.roll
    bitsets.add(game.reachable, here)
    while front < back:
        space = queue[front]
        front += 1
        for way in range(rules.first_way[space], rules.first_way[space + 1]):
            manhole, target = rules.way_manhole[way], rules.way_to[way]
            closed = manhole != NO_MANHOLE and other_batman_on(game, rules, manhole)
            if closed or can_reach(game, target):
                continue
            if other_batman_on(game, rules, target):
                steps_left[target] = steps_left[space]
                front -= 1
                queue[front] = target
            elif steps_left[space] > 0:
                steps_left[target] = steps_left[space] - 1
                queue[back] = target
                back += 1
            else:
                continue
            bitsets.add(game.reachable, target)


@compiled
def look_up(game: State, rules: Tables) -> bool:
    """Each figure is a stepping stone that gives one step back. False if a shaft is closed."""
    steps_left = seat_list().at  # on arriving where each figure stands
    for seat in range(rules.players):
        steps_left[seat] = game.roll if seat == game.player else -1
    improved = True
    while improved:
        improved = False
        for origin in range(rules.players):
            if steps_left[origin] < 0:
                continue
            for seat in range(rules.players):
                apart = distance(rules, game.position[origin], game.position[seat])
                left = steps_left[origin] - max(apart - 1, 0)
                improved |= left > steps_left[seat]
                steps_left[seat] = max(steps_left[seat], left)

    bitsets.clear(game.reachable, rules.words)
    for seat in range(rules.players):
        if steps_left[seat] < 0:
            continue
        if seat != game.player and rules.is_manhole[game.position[seat]]:
            return False
        first = within_index(rules, game.position[seat], steps_left[seat])
        for word in range(rules.words):
            game.reachable[word] |= rules.within[first + word]
    return True


@compiled
def can_reach(game: State, space: int) -> bool:
    return bitsets.has(game.reachable, space)


@compiled
def chips_in_reach(game: State) -> int:
    chips = 0
    for chip in range(CHIPS):
        chips |= can_reach(game, game.chip_space[chip]) << chip
    return chips & ~game.taken


@compiled
def next_move(game: State, rules: Tables, after: int) -> int:
    """The first reachable space past `after`, or NO_SPACE. Begin with NO_SPACE to list them all."""
    return bitsets.first_after(game.reachable, rules.words, after)
