"""How a kind of player chooses: the model by which `master` reads its rivals.

A player's options are each chip in reach, The Penguin, and a quiet move; or else YES and NO.
A style weighs each option by exp(tastes · facts). The tastes are fitted to games of that kind of
player, once for when it still lacks emblems and once for when it is ready for The Penguin.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from batman_env.agents.value.prospects import CLOSENESS, FAR, IN_ONE_ROLL
from batman_env.engine.actions import count_legal
from batman_env.engine.knowledge import SPECTATOR, deduce, expected_emblems, twins
from batman_env.engine.moves import NO_SPACE, chips_in_reach, next_move
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit, record_reader, stack_record
from batman_env.engine.state import (
    ALL_CHIPS,
    CHIPS,
    COMMANDOS,
    NO_CHIP,
    PENGUIN_POINTS,
    Array,
    Phase,
    State,
)
from batman_env.engine.tables import Tables, distance
from batman_env.engine.turns import may_battle_penguin

STYLE_NAMES = ("random", "greedy", "detective", "champion", "master")

# What everybody can see of an option. Planner files depend on the order.
_PUBLIC = np.dtype(
    [
        (name, np.float32)
        for name in (  # noqa: SIM905
            "chip commando fresh_pair twin_near told_emblem told_blank chips_around "
            "away_from_penguin danger behind penguin penguin_behind quiet_spaces "
            "yes yes_in_reach yes_behind"
        ).split()
    ]
)
PUBLIC_FACTS = _PUBLIC.itemsize // 4
ODDS_FACTS = 4  # see `odds_facts`
LAPSE = PUBLIC_FACTS + ODDS_FACTS  # After its tastes, a style has its chance of acting at random.
MAX_OPTIONS = CHIPS + 2
MAX_SCORE = 40.0  # The product of two weights must fit a float32.

OPTIONS = np.dtype(
    [
        ("count", np.int64),
        ("chosen", np.int64),
        ("chip", np.int64, (MAX_OPTIONS,)),
        ("facts", np.float32, (MAX_OPTIONS, PUBLIC_FACTS)),
    ]
)
Options: TypeAlias = Any

spare_options = stack_record(OPTIONS)
as_public_facts = record_reader(_PUBLIC)


@compiled
def odds_facts(chip: int, odds: float) -> tuple[float, float, float, float]:
    """What only the player knows of an option: the odds of its chip, as it sees them."""
    sure, blank = 1.0 * (odds >= 1), 1.0 * (odds <= 0)
    edge = (1 - sure - blank) * 10 * (odds - 0.5)
    return sure, blank, edge, (chip < COMMANDOS) * min(max(2 * edge, -1.0), 1.0)


@compiled
def public_weight(tastes: Array, facts: Array) -> float:
    score = np.float32(0)
    for fact in range(PUBLIC_FACTS):
        score += tastes[fact] * facts[fact]
    return math.exp(min(max(float(score), -MAX_SCORE), MAX_SCORE))


@compiled
def odds_weight(tastes: Array, chip: int, odds: float) -> float:
    score, facts = 0.0, odds_facts(chip, odds)
    for fact in range(ODDS_FACTS):
        score += tastes[PUBLIC_FACTS + fact] * facts[fact]
    return math.exp(min(max(score, -MAX_SCORE), MAX_SCORE))


@compiled_apart
def list_options(game: State, rules: Tables, action: int, options: Options) -> None:
    """At a move, or at the question whether to announce. The first option is quiet, or NO."""
    seat = game.player
    behind = _how_far_behind(game, rules)
    options.count = options.chosen = 0
    quiet = _add_option(options, NO_CHIP, True)
    if game.phase == Phase.ANNOUNCE:
        out = _add_option(options, NO_CHIP, action == rules.yes)
        out.yes, out.yes_behind = 1, behind
        out.yes_in_reach = IN_ONE_ROLL[min(rules.penguin_distance[game.position[seat]], FAR)]
        return

    chips = chips_in_reach(game)
    battles = _battle_spaces_in_reach(game, rules) if may_battle_penguin(game, seat) else 0
    quiet.quiet_spaces = math.log(max(count_legal(game, rules) - count_bits(chips) - battles, 1))
    if battles:
        out = _add_option(options, NO_CHIP, rules.is_battle_space[action] != 0)
        out.penguin, out.penguin_behind = 1, behind
    while chips:
        chip = lowest_bit(chips)
        chips &= chips - 1
        out = _add_option(options, chip, game.chip_space[chip] == action)
        out.behind = behind
        _describe_chip(game, rules, chip, out)


@compiled
def _add_option(options: Options, chip: int, chosen: bool) -> Any:
    index = options.count
    options.count, options.chip[index] = index + 1, chip
    options.chosen = index if chosen else options.chosen
    for fact in range(PUBLIC_FACTS):
        options.facts[index, fact] = 0
    return as_public_facts(options.facts[index])


@compiled
def _describe_chip(game: State, rules: Tables, chip: int, out: Any) -> None:
    seat, space, on_board = game.player, game.chip_space[chip], ALL_CHIPS & ~game.taken
    out.chip, out.commando = 1, chip < COMMANDOS
    out.danger = 1 / (rules.explosions - game.explosions)
    progress = min(count_bits(game.held[seat]) / max(2 * rules.emblems_needed, 1), 1.0)
    out.away_from_penguin = progress * min(rules.penguin_distance[space], FAR) / 4
    if twins(on_board) >> chip & 1:
        out.fresh_pair = 1
        out.twin_near = IN_ONE_ROLL[min(distance(rules, space, game.chip_space[chip ^ 1]), FAR)]
    for other in range(rules.players):
        if other != seat and twins(game.held[other] & ~game.revealed) >> chip & 1:
            out.told_emblem = game.battled[other] >> chip & 1
            out.told_blank = (game.passed[other] & ~game.battled[other]) >> chip & 1
    others = on_board & ~(1 << chip)
    while others:
        steps = distance(rules, space, game.chip_space[lowest_bit(others)])
        out.chips_around += CLOSENESS[min(steps, FAR)] / 2
        others &= others - 1


@compiled
def _battle_spaces_in_reach(game: State, rules: Tables) -> int:
    count, space = 0, next_move(game, rules, NO_SPACE)
    while space != NO_SPACE:
        count += rules.is_battle_space[space]
        space = next_move(game, rules, space)
    return count


@compiled
def _how_far_behind(game: State, rules: Tables) -> float:
    """From 0 to 1: whether the player would seem to lose even if it captured The Penguin now."""
    deductions = deduce(game, SPECTATOR)
    mine = best_rival = 0.0
    for seat in range(rules.players):
        points = count_bits(game.held[seat]) + expected_emblems(deductions, game.held[seat])
        if seat == game.player:
            mine = points + PENGUIN_POINTS
        else:
            best_rival = max(best_rival, points)
    return min(max(0.5 + (best_rival - mine) / 4, 0.0), 1.0)
