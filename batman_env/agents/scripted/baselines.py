"""`random` and `greedy`."""

from batman_env.engine.actions import count_legal, may_say_yes, nth_legal
from batman_env.engine.dice import below, scramble
from batman_env.engine.moves import NO_SPACE, chips_in_reach, next_move
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit
from batman_env.engine.state import ALL_CHIPS, Phase, State
from batman_env.engine.tables import NO_WAY, Tables, distance
from batman_env.engine.turns import may_battle_penguin

TIE_BREAKS = 1 << 32


@compiled
def choose_randomly(seen: State, rules: Tables, luck: int) -> int:
    return nth_legal(seen, rules, below(luck, count_legal(seen, rules)))


@compiled
def choose_greedily(seen: State, rules: Tables, luck: int) -> int:
    """YES whenever it may; towards the nearest chip until it may battle The Penguin."""
    if seen.phase != Phase.MOVE:
        return rules.yes if may_say_yes(seen, rules) else rules.no
    chips = ALL_CHIPS & ~seen.taken
    if may_battle_penguin(seen, seen.player):
        return move_towards(seen, rules, 0, luck)

    in_reach = chips_in_reach(seen)
    if in_reach:  # The usual case, and no space is nearer to a chip than these.
        for _ in range(below(luck, count_bits(in_reach))):
            in_reach &= in_reach - 1
        return seen.chip_space[lowest_bit(in_reach)]
    cut_off = nearest_chip(seen, rules, chips, seen.position[seen.player]) == NO_WAY
    return move_towards(seen, rules, 0 if cut_off else chips, luck)


@compiled
def move_towards(seen: State, rules: Tables, chips: int, luck: int) -> int:
    """The legal space nearest to one of `chips` or, given none, to a Battle Space."""
    best, best_rank = NO_SPACE, (NO_WAY + 1) * TIE_BREAKS
    space = next_move(seen, rules, best)
    while space != NO_SPACE:
        away = nearest_chip(seen, rules, chips, space) if chips else rules.penguin_distance[space]
        rank = away * TIE_BREAKS + (scramble(luck, space) & (TIE_BREAKS - 1))
        best = space if rank < best_rank else best
        best_rank = min(rank, best_rank)
        space = next_move(seen, rules, space)
    return best


@compiled
def nearest_chip(seen: State, rules: Tables, chips: int, space: int) -> int:
    nearest = NO_WAY
    while chips:
        nearest = min(nearest, distance(rules, space, seen.chip_space[lowest_bit(chips)]))
        chips &= chips - 1
    return nearest
