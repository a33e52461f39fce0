"""`detective`: goes for the chips with the best odds, and counts points before it captures."""

import numpy as np

from batman_env.agents.scripted.baselines import move_towards
from batman_env.engine.actions import may_say_yes
from batman_env.engine.dice import below, scramble
from batman_env.engine.knowledge import Deductions, deduce, emblem_odds, expected_emblems, twins
from batman_env.engine.moves import NO_SPACE, can_reach, next_move
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit, stack_record
from batman_env.engine.state import ALL_CHIPS, CHIPS, PENGUIN_POINTS, Phase, State
from batman_env.engine.tables import NO_WAY, Tables, distance
from batman_env.engine.turns import chip_on, may_battle_penguin

TELLS_TWIN = 0.05  # added for an unseen clown whose twin is still on the board
NEXT_TURN = 0.4  # what a chip one step away is worth, beside the same chip now
EACH_STEP = 0.1  # and how quickly that falls with distance
JITTER = 1e-9  # breaks ties, and nothing else

chip_list = stack_record(np.dtype([("at", np.float64, (CHIPS,))]))


@compiled
def choose_by_deduction(seen: State, rules: Tables, luck: int) -> int:
    me = seen.player
    deductions = deduce(seen, me)
    capture_wins = lead_after_capture(seen, rules, deductions) >= 0
    if seen.phase == Phase.ANNOUNCE:
        return rules.yes if may_say_yes(seen, rules) else rules.no
    if seen.phase == Phase.FREE_FOR_ALL:
        return rules.yes if capture_wins else rules.no

    may_battle = may_battle_penguin(seen, me)
    if not (may_battle and capture_wins):
        space = hunt_chips(seen, rules, deductions, may_battle, luck)
        if space != NO_SPACE:
            return space
    return move_towards(seen, rules, 0, luck)


@compiled
def lead_after_capture(seen: State, rules: Tables, deductions: Deductions) -> float:
    """The expected lead over the best rival, if the player to act captured The Penguin now."""
    mine, best_rival = 0.0, 0.0
    for seat in range(rules.players):
        held = seen.held[seat]
        points = count_bits(held) + expected_emblems(deductions, held)
        if seat == seen.player:
            mine = points + PENGUIN_POINTS
        else:
            best_rival = max(best_rival, points)
    return mine - best_rival


@compiled
def hunt_chips(
    seen: State, rules: Tables, deductions: Deductions, needs_points: bool, luck: int
) -> int:
    """The move with the best chip on it or near it, or NO_SPACE if no chip is worth the walk."""
    on_board = ALL_CHIPS & ~seen.taken
    here = seen.position[seen.player]
    worth = chip_list().at
    wanted, best, best_score = 0, NO_SPACE, 0.0
    for chip in range(CHIPS):
        # Every battle risks an explosion, so a known blank is wanted only for its point.
        worth[chip] = emblem_odds(deductions, chip) + needs_points
        worth[chip] += TELLS_TWIN * ((deductions.unsure & twins(on_board)) >> chip & 1)
        space = seen.chip_space[chip]
        if on_board >> chip & 1 and worth[chip] > 0 and distance(rules, here, space) != NO_WAY:
            wanted |= 1 << chip
            score = worth[chip] + jitter(luck, space)
            if can_reach(seen, space) and score > best_score:
                best, best_score = space, score
    if not wanted or best_score >= NEXT_TURN * (1 + needs_points):
        return best

    space = next_move(seen, rules, NO_SPACE)
    while space != NO_SPACE:
        starts_battle = chip_on(seen, rules, space) >= 0 or (
            needs_points and rules.is_battle_space[space]
        )
        if not starts_battle:
            score, chips = 0.0, wanted
            while chips:
                chip = lowest_bit(chips)
                steps = distance(rules, space, seen.chip_space[chip])
                score = max(score, NEXT_TURN * worth[chip] / (1 + EACH_STEP * (steps - 1)))
                chips &= chips - 1
            score += jitter(luck, space)
            if score > best_score:
                best, best_score = space, score
        space = next_move(seen, rules, space)
    return best


@compiled
def jitter(luck: int, space: int) -> float:
    return JITTER * below(scramble(luck, space), 1 << 20) / (1 << 20)
