"""The observation vector of `batman_v0`. Every number is between 0 and 1.

A part with four numbers lists the players from the observer on; the places of absent players are 0.
`docs/environment.md` describes each part.
"""

from batman_env.engine.compiling import compiled
from batman_env.engine.intrinsics import count_bits, lowest_bit
from batman_env.engine.knowledge import (
    Deductions,
    deduce,
    emblem_odds,
    expected_emblems,
    known_backs,
    seen_emblems,
)
from batman_env.engine.state import CHIPS, HIGHEST_ROLL, MAX_PLAYERS, Array, Phase, State
from batman_env.engine.tables import Tables

FIXED_PARTS = {
    "phase": 3,
    "roll": 1,
    "explosions": 1,
    "race_open": 1,
    "seat": MAX_PLAYERS,
    "seated": MAX_PLAYERS,
    "turn": MAX_PLAYERS,
    "to_act": MAX_PLAYERS,
    "position": MAX_PLAYERS,
    "penguin_distance": MAX_PLAYERS,
    "announced": MAX_PLAYERS,
    "lost_to_penguin": MAX_PLAYERS,
    "captor": MAX_PLAYERS,
    "declined_with": MAX_PLAYERS,
    "chip_count": MAX_PLAYERS,
    "emblem_progress": MAX_PLAYERS,
    "chip_circle": CHIPS,
    "chip_holder": CHIPS,
    "back_revealed": CHIPS,
    "back_known": CHIPS,
    "back_emblem": CHIPS,
    "emblem_odds": CHIPS,
}


def layout(spaces: int, circles: int) -> dict[str, slice]:
    """Each part's place in the vector. The parts whose size depends on the board come last."""
    sizes = FIXED_PARTS | {"circle_chip": circles, "circle_odds": circles, "own_space": spaces}
    parts, start = {}, 0
    for name, size in sizes.items():
        parts[name] = slice(start, start + size)
        start += size
    return parts


_AT = {name: part.start for name, part in layout(0, 0).items()}
PHASE = _AT["phase"]
ROLL = _AT["roll"]
EXPLOSIONS = _AT["explosions"]
RACE_OPEN = _AT["race_open"]
SEAT = _AT["seat"]
SEATED = _AT["seated"]
TURN = _AT["turn"]
TO_ACT = _AT["to_act"]
POSITION = _AT["position"]
PENGUIN_DISTANCE = _AT["penguin_distance"]
ANNOUNCED = _AT["announced"]
LOST_TO_PENGUIN = _AT["lost_to_penguin"]
CAPTOR = _AT["captor"]
DECLINED_WITH = _AT["declined_with"]
CHIP_COUNT = _AT["chip_count"]
EMBLEM_PROGRESS = _AT["emblem_progress"]
CHIP_CIRCLE = _AT["chip_circle"]
CHIP_HOLDER = _AT["chip_holder"]
BACK_REVEALED = _AT["back_revealed"]
BACK_KNOWN = _AT["back_known"]
BACK_EMBLEM = _AT["back_emblem"]
EMBLEM_ODDS = _AT["emblem_odds"]
CIRCLE_CHIP = _AT["circle_chip"]


@compiled
def write_observation(game: State, rules: Tables, seat: int, viewer: int, out: Array) -> None:
    """Write the position from `seat`'s side of the table, with the backs that `viewer` knows."""
    for index in range(len(out)):
        out[index] = 0
    if game.phase <= Phase.FREE_FOR_ALL:
        out[PHASE + game.phase] = 1
    out[ROLL] = game.roll / HIGHEST_ROLL
    out[EXPLOSIONS] = game.explosions / rules.explosions
    out[RACE_OPEN] = game.race_open
    out[SEAT + seat] = 1
    out[CIRCLE_CHIP + 2 * rules.circles + game.position[seat]] = 1
    deductions = deduce(game, viewer)
    write_players(game, rules, seat, deductions, out)
    write_chips(game, rules, viewer, deductions, out)


@compiled
def write_players(
    game: State, rules: Tables, observer: int, deductions: Deductions, out: Array
) -> None:
    playing = game.phase != Phase.OVER
    for place in range(rules.players):
        seat = observer + place - (rules.players if observer + place >= rules.players else 0)
        space, held = game.position[seat], game.held[seat]
        out[SEATED + place] = 1
        out[TURN + place] = playing & (seat == game.turn)
        out[TO_ACT + place] = playing & (seat == game.player)
        out[POSITION + place] = (space + 1) / rules.spaces
        away = rules.penguin_distance[space] / rules.farthest_from_penguin
        out[PENGUIN_DISTANCE + place] = min(away, 1.0)
        out[ANNOUNCED + place] = game.announced[seat]
        out[LOST_TO_PENGUIN + place] = game.lost_to_penguin[seat]
        out[CAPTOR + place] = seat == game.captor
        out[DECLINED_WITH + place] = game.declined_with[seat] / CHIPS
        out[CHIP_COUNT + place] = count_bits(held) / CHIPS
        progress = expected_emblems(deductions, held) / max(rules.emblems_needed, 1)
        out[EMBLEM_PROGRESS + place] = min(progress, 1.0)
        while held:
            out[CHIP_HOLDER + lowest_bit(held)] = (place + 1) / MAX_PLAYERS
            held &= held - 1


@compiled
def write_chips(
    game: State, rules: Tables, viewer: int, deductions: Deductions, out: Array
) -> None:
    known, emblems = known_backs(game, viewer), seen_emblems(game, viewer)
    revealed, taken, circles = game.revealed, game.taken, rules.circles
    per_circle = 1 / circles
    for chip in range(CHIPS):
        odds = emblem_odds(deductions, chip)
        out[BACK_REVEALED + chip] = (revealed >> chip) & 1
        out[BACK_KNOWN + chip] = (known >> chip) & 1
        out[BACK_EMBLEM + chip] = (emblems >> chip) & 1
        out[EMBLEM_ODDS + chip] = odds
        on_board = 1 - ((taken >> chip) & 1)
        circle = rules.circle_at[game.chip_space[chip]]
        out[CHIP_CIRCLE + chip] = on_board * (circle + 1) * per_circle
        out[CIRCLE_CHIP + circle] = on_board
        out[CIRCLE_CHIP + circles + circle] = on_board * odds
