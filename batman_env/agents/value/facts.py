"""What a value network reads: some facts of the table, and then the same few of each seat.

None is a space's number, so they fit any board. Value files depend on their order and meaning:
other facts need a new version of the format.
"""

import math
from typing import Any

import numpy as np

from batman_env.agents.value.outlook import STYLES, Outlook
from batman_env.agents.value.prospects import (
    describe_chips_ahead,
    describe_way_to_penguin,
    spare_scratch,
)
from batman_env.agents.value.standings import Standings, chance_ahead
from batman_env.engine.knowledge import twins
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit, record_reader
from batman_env.engine.state import (
    ALL_CHIPS,
    CHIPS,
    COMMANDOS,
    MAX_PLAYERS,
    NOBODY,
    PENGUIN_POINTS,
    Array,
    Face,
    Phase,
    State,
)
from batman_env.engine.tables import Tables
from batman_env.engine.turns import may_battle_penguin, seat_after


def _floats(single: str, **sizes: int) -> np.dtype:
    fields: list[Any] = [(name, np.float32) for name in single.split()]
    return np.dtype(fields + [(name, np.float32, (size,)) for name, size in sizes.items()])


TABLE = _floats(
    "bat umbrella explosions_left safety safety_in_a_long_game emblems_needed race race_open "
    "free_for_all out_of_time chips_left emblems_left commando_emblems_left commandos_left",
    few_explosions_left=6,
)
SEAT = _floats(
    "to_act may_battle lost_to_penguin chips emblems doubt emblems_missing just_declined "
    "points_ahead capture_wins threat nearly_a_threat "
    "penguin_distance penguin_next penguin_in_two penguin_from_home way_blocked "
    "odds_around hopes_around nearest_hope hopes_near_home chip_next fair_chip_next sure_chip_next "
    "odds_next hope_next fresh_pair_next contested emblem_then_penguin "
    "secret_emblems secret_blanks emblems_told blanks_told emblems_passed chips_wanted_next",
    few_emblems_missing=5,
    style=STYLES,
)
TABLE_FACTS, SEAT_FACTS = TABLE.itemsize // 4, SEAT.itemsize // 4
MOST_FACTS = TABLE_FACTS + MAX_PLAYERS * SEAT_FACTS

as_table_facts, as_seat_facts = record_reader(TABLE), record_reader(SEAT)


def count_facts(players: int) -> int:
    return TABLE_FACTS + players * SEAT_FACTS


@compiled
def first_listed(game: State, rules: Tables, outlook: Outlook) -> int:
    """Seats are listed from the viewer on or, for an onlooker, from the one who moved last."""
    if outlook.viewer != NOBODY:
        return outlook.viewer
    if game.phase == Phase.FREE_FOR_ALL:
        return game.turn
    return (game.turn + rules.players - 1) % rules.players


@compiled_apart
def describe(
    game: State, rules: Tables, outlook: Outlook, standings: Standings, facts: Array
) -> None:
    """The game stands at the start of a turn, or at a question of the free-for-all."""
    first = seat = first_listed(game, rules, outlook)
    work, fewest_missing = spare_scratch(), float(CHIPS)
    for chip in range(CHIPS):
        work.claimed[chip] = 0
    for turns_later in range(1, rules.players + 1):
        seat, place = seat_after(rules, seat), turns_later * (turns_later < rules.players)
        out = as_seat_facts(facts[TABLE_FACTS + place * SEAT_FACTS :])
        describe_way_to_penguin(game, rules, seat, game.position[first], out)
        describe_chips_ahead(game, rules, outlook, seat, game.position[first], work, out)
        _describe_secrets(game, outlook, seat, out)
        fewest_missing = min(fewest_missing, _describe_hand(game, rules, standings, seat, out))
    _describe_table(game, rules, outlook, fewest_missing, as_table_facts(facts))


@compiled
def _describe_hand(game: State, rules: Tables, standings: Standings, seat: int, out: Any) -> float:
    """Returns how many emblems the seat still needs."""
    chips, may_battle = count_bits(game.held[seat]), may_battle_penguin(game, seat)
    missing = 0.0 if may_battle else max(rules.emblems_needed - standings.emblems[seat], 0.0)
    out.to_act, out.may_battle = game.player == seat, may_battle
    out.lost_to_penguin = game.lost_to_penguin[seat]
    out.chips, out.emblems = chips / 6, standings.emblems[seat] / 3
    out.doubt, out.emblems_missing = standings.variance[seat], missing / 3
    out.just_declined = chips > 0 and game.declined_with[seat] == chips and not may_battle
    for count in range(len(out.few_emblems_missing)):
        out.few_emblems_missing[count] = max(1 - abs(missing - count), 0.0)

    best_rival = 1 if seat == 0 else 0
    for rival in range(rules.players):
        if rival != seat and standings.points[rival] > standings.points[best_rival]:
            best_rival = rival
    ahead = (standings.points[seat] - standings.points[best_rival]) / PENGUIN_POINTS
    out.points_ahead = min(max(ahead, -2.0), 2.0)
    out.capture_wins = chance_ahead(standings, seat, best_rival, PENGUIN_POINTS)
    out.threat = out.few_emblems_missing[0] * out.penguin_next * out.capture_wins
    out.nearly_a_threat = out.few_emblems_missing[1] * out.emblem_then_penguin
    out.chips_wanted_next = min(missing, 1.0) * out.odds_next
    return missing


@compiled
def _describe_secrets(game: State, outlook: Outlook, seat: int, out: Any) -> None:
    """The clowns on the board that only this seat knows, and what its moves have told of them."""
    emblems = blanks = emblems_told = blanks_told = emblems_passed = 0.0
    chips = twins(game.held[seat] & ~game.revealed) & ~game.taken
    while chips:
        chip = lowest_bit(chips)
        chips &= chips - 1
        odds, battled = outlook.odds[chip], game.battled[seat] >> chip & 1
        passed = (game.passed[seat] & ~game.battled[seat]) >> chip & 1
        emblems += odds
        blanks += 1 - odds
        emblems_told += odds * battled
        blanks_told += (1 - odds) * passed
        emblems_passed += odds * passed
    out.secret_emblems, out.secret_blanks = emblems / 2, blanks / 2
    out.emblems_told, out.blanks_told = emblems_told, blanks_told / 2
    out.emblems_passed = emblems_passed
    for style in range(STYLES):
        out.style[style] = outlook.styles[seat, style]


@compiled
def _describe_table(game: State, rules: Tables, outlook: Outlook, missing: float, out: Any) -> None:
    bats = umbrellas = 0
    for face in range(len(rules.battle_die)):
        bats += rules.battle_die[face] == Face.BAT
        umbrellas += rules.battle_die[face] == Face.UMBRELLA
    out.bat, out.umbrella = (bats - 3) / 2, umbrellas - 1
    left = rules.explosions - game.explosions if umbrellas else 100
    out.explosions_left = min(left, 16) / 6
    for count in range(len(out.few_explosions_left)):
        out.few_explosions_left[count] = left == count + 1
    risk = umbrellas / max(bats, 0.1)
    out.safety = _safety(left, risk, 1 + 1.5 * rules.players * missing)
    out.safety_in_a_long_game = _safety(left, risk, 2 + 2 * rules.players * missing)
    out.emblems_needed = (rules.emblems_needed - 4) / 3
    out.race, out.race_open = rules.race, game.race_open
    out.free_for_all = game.phase == Phase.FREE_FOR_ALL
    out.out_of_time = max(1 - (rules.max_turns - game.turns) / 60, 0.0)

    on_board = ALL_CHIPS & ~game.taken
    emblems = commando_emblems = 0.0
    for chip in range(CHIPS):
        emblems += outlook.odds[chip] * (on_board >> chip & 1)
        commando_emblems = emblems if chip < COMMANDOS else commando_emblems
    out.chips_left, out.emblems_left = count_bits(on_board) / 16, emblems / 8
    out.commando_emblems_left = commando_emblems / 4
    out.commandos_left = count_bits(on_board & ((1 << COMMANDOS) - 1)) / 8


@compiled
def _safety(explosions_left: int, risk: float, bats: float) -> float:
    """How far the explosions left exceed those that come with so many bats, in their spread."""
    expected = bats * risk
    z = (explosions_left - 0.5 - expected) / math.sqrt(expected * (1 + risk) + 0.1)
    return min(max(z / 2, -1.5), 1.5)
