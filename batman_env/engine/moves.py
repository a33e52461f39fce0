"""Where a move may end.

`walk` is the rule, step by step. `look_up` gives the same spaces from the tables, and is used
whenever they have a map with the same shafts closed. Its loops have fixed lengths and few branches,
because the CPU would often guess those wrongly.
"""

import numpy as np

from batman_env.engine import bitsets
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import stack_record, unsigned
from batman_env.engine.runtime.lanes import member_finder
from batman_env.engine.state import ALL_CHIPS, CHIPS, MAX_PLAYERS, State
from batman_env.engine.tables import NO_MANHOLE, Tables, distance, space_list, within_index

NO_SPACE = bitsets.NONE

seat_list = stack_record(np.dtype([("at", np.int64, (MAX_PLAYERS,))]))
chips_among = member_finder(CHIPS)


@compiled
def find_moves(game: State, rules: Tables) -> None:
    """Set `game.reachable` for the roll. A move cannot end on another Batman, but one may stay."""
    closed = closed_shafts(game, rules)
    if closed < rules.maps:
        look_up(game, rules, closed)
    else:
        walk(game, rules)
    here = batman_at(game, rules, 0)
    for word in range(rules.words):
        occupied = 0
        for place in range(1, MAX_PLAYERS):
            occupied |= bitsets.only(batman_at(game, rules, place), word)
        game.reachable[word] = game.reachable[word] & ~occupied | bitsets.only(here, word)


@compiled
def batman_at(game: State, rules: Tables, place: int) -> int:
    """The space of the seat `place` after the player's. For an empty seat, the player's own."""
    seat = (game.player + place) % MAX_PLAYERS
    return game.position[unsigned(seat if seat < rules.players else game.player)]


@compiled
def closed_shafts(game: State, rules: Tables) -> int:
    closed = 0
    for seat in range(MAX_PLAYERS):
        is_rival = (seat != game.player) & (seat < rules.players)
        closed |= rules.shaft_bit[unsigned(game.position[seat])] & -int(is_rival)
    return closed


@compiled
def other_batman_on(game: State, rules: Tables, space: int) -> bool:
    found = False
    for seat in range(rules.players):
        found |= (seat != game.player) & (game.position[seat] == space)
    return found


@compiled_apart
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
def look_up(game: State, rules: Tables, closed: int) -> None:
    """Each other Batman is a stepping stone, which gives one step back."""
    on_map = closed * rules.spaces
    stone, steps_left = seat_list().at, seat_list().at  # from the player on
    stone[0], steps_left[0] = batman_at(game, rules, 0), game.roll
    for place in range(1, MAX_PLAYERS):
        stone[place] = batman_at(game, rules, place)
        steps_left[place] = left_on(rules, on_map + stone[0], stone[place], game.roll)
    while True:  # Now and then, the best way to a stone leads over another.
        best, improved = seat_list().at, False
        for place in range(1, MAX_PLAYERS):
            best[place] = steps_left[place]
            for over in range(1, MAX_PLAYERS):
                if over != place:
                    left = left_on(rules, on_map + stone[over], stone[place], steps_left[over])
                    best[place] = max(best[place], left)
            improved |= best[place] > steps_left[place]
        if not improved:
            break
        for place in range(1, MAX_PLAYERS):
            steps_left[place] = best[place]

    around = seat_list().at
    for place in range(MAX_PLAYERS):
        around[place] = within_index(rules, on_map + stone[place], steps_left[place])
    for word in range(rules.words):
        spaces = 0
        for place in range(MAX_PLAYERS):
            spaces |= rules.within[unsigned(around[place] + word)]
        game.reachable[word] = spaces


@compiled
def left_on(rules: Tables, origin: int, stone: int, steps: int) -> int:
    """What is left of `steps` on arriving at a stone, or -1 if it is out of reach."""
    return max(min(steps + 1 - distance(rules, origin, stone), steps), -1)


@compiled
def can_reach(game: State, space: int) -> bool:
    return bitsets.has(game.reachable, space)


@compiled
def chips_in_reach(game: State) -> int:
    chips, word, unseen = 0, 0, ALL_CHIPS
    while unseen:  # Word by word, until each chip's space has been looked at.
        chips |= chips_among(game.chip_space, game.reachable[unsigned(word)], word * 64)
        unseen &= ~chips_among(game.chip_space, -1, word * 64)
        word += 1
    return chips & ~game.taken


@compiled
def next_move(game: State, rules: Tables, after: int) -> int:
    """The first reachable space past `after`, or NO_SPACE. Begin with NO_SPACE to list them all."""
    return bitsets.first_after(game.reachable, rules.words, after)
