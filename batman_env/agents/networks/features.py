"""What the `spaces` network reads: a few numbers for the table, and a few for each legal action.

They are worked out from the observation and the board alone, so they hold no secret. Agent files
depend on their order and meaning: other features need a new kind of network beside this one.
"""

from typing import Any, TypeAlias

import numpy as np

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import record_reader, stack_record
from batman_env.engine.state import (
    CHIPS,
    COMMANDOS,
    EMBLEMS,
    HIGHEST_ROLL,
    LOWEST_ROLL,
    MAX_PLAYERS,
    NO_CHIP,
    PENGUIN_POINTS,
    Array,
    Phase,
)
from batman_env.engine.tables import NO_WAY, ROLLS, Tables, as_tables, distance
from batman_env.forms.v0 import Parts, as_parts

FAR = 12  # distances are given as a share of this many steps


def _floats(single: str, **sizes: int) -> np.dtype:
    fields: list[Any] = [(name, np.float32) for name in single.split()]
    return np.dtype(fields + [(name, np.float32, (size,)) for name, size in sizes.items()])


TABLE = _floats(
    "roll explosions race_open chips_left emblems_left odds_in_reach chip_in_reach "
    "penguin_in_reach odds_near_start",
    phase=3,
    players=3,
    explosions_left=3,
    my_emblems_missing=4,
    **dict.fromkeys(
        "seated turn announced lost_to_penguin chips emblems emblems_missing enough_chips "  # noqa: SIM905
        "just_declined points_ahead capture_wins penguin_distance penguin_next odds_next".split(),
        MAX_PLAYERS,
    ),
)
ACTION = _floats(
    "yes no stays chip odds sure blank tells_twin twin_next battles_penguin penguin_next "
    "penguin_distance odds_next chip_next nearest_chip odds_around chips_around rival_next "
    "eager_rival_next on_rivals_way blocks_rival closes_rivals_shaft manhole underground"
)
TABLE_FEATURES = TABLE.itemsize // 4
ACTION_FEATURES = ACTION.itemsize // 4

# An observation, turned back into spaces and counts. Players are listed from the observer on.
SCENE = np.dtype(
    [
        ("seat", np.int64),
        ("on_board", np.int64),  # how many entries of the next three are in use
        ("chip", np.int64, (CHIPS,)),
        ("space", np.int64, (CHIPS,)),
        ("odds", np.float64, (CHIPS,)),
        ("space_of", np.int64, (CHIPS,)),  # by chip number; -1 once taken
        ("position", np.int64, (MAX_PLAYERS,)),
        ("chips", np.float64, (MAX_PLAYERS,)),
        ("emblems", np.float64, (MAX_PLAYERS,)),
        ("eagerness", np.float64, (MAX_PLAYERS,)),  # near 1 when heading for The Penguin
        ("best_odds", np.float64, (ROLLS + 1,)),  # scratch, by distance
    ]
)
Scene: TypeAlias = Any

spare_scene = stack_record(SCENE)
as_table_features = record_reader(TABLE)
as_action_features = record_reader(ACTION)

CLOSENESS = 0.75 ** np.arange(2 * FAR + 1)


@compiled
def describe(
    tables_by_players: Any,
    observations: Array,
    masks: Array,
    table_out: Array,
    action_out: Array,
    rows_out: Array,
    actions_out: Array,
) -> None:
    """Fill zeroed outputs: a row of `table_out` a game, and a row of the rest a legal action."""
    scene, written = spare_scene(), 0
    for row in range(len(observations)):
        seen = as_parts(observations[row])
        players = 2 + (seen.seated[2] > 0) + (seen.seated[3] > 0)
        rules = as_tables(tables_by_players[players - 2])
        read_scene(seen, rules, scene)
        describe_table(seen, rules, scene, as_table_features(table_out[row]))
        for action in range(masks.shape[1]):
            if masks[row, action]:
                out = as_action_features(action_out[written])
                out.yes, out.no = action == rules.yes, action == rules.no
                if action < rules.spaces:
                    describe_move(seen, rules, scene, action, out)
                rows_out[written], actions_out[written] = row, action
                written += 1


@compiled
def count_of(share: float, whole: int) -> int:
    """Undo `count / whole`. Any float gives a count from 0 to `whole`: a safe index."""
    return min(int(min(share, 1.0) * whole + 0.5), whole) if share > 0 else 0


@compiled
def next_roll_reaches(steps: int) -> float:
    return min(max((HIGHEST_ROLL + 1 - steps) / 6, 0.0), 1.0)


@compiled
def read_scene(seen: Parts, rules: Tables, scene: Scene) -> None:
    scene.seat = scene.on_board = 0
    for place in range(rules.players):
        scene.seat = place if seen.seat[place] > 0 else scene.seat
        scene.position[place] = max(count_of(seen.position[place], rules.spaces) - 1, 0)
        scene.chips[place] = scene.emblems[place] = 0
        may_battle = seen.announced[place] > 0 or seen.race_open[0] > 0
        scene.eagerness[place] = 1.0 if may_battle else seen.emblem_progress[place] ** 4
    for chip in range(CHIPS):
        circle = count_of(seen.chip_circle[chip], rules.circles) - 1
        scene.space_of[chip] = rules.circle_space[circle] if circle >= 0 else -1
        if circle >= 0:
            scene.chip[scene.on_board] = chip
            scene.space[scene.on_board] = scene.space_of[chip]
            scene.odds[scene.on_board] = seen.emblem_odds[chip]
            scene.on_board += 1
        else:
            holder = max(count_of(seen.chip_holder[chip], MAX_PLAYERS) - 1, 0)
            scene.chips[holder] += 1
            scene.emblems[holder] += seen.emblem_odds[chip]


@compiled
def look_around(rules: Tables, scene: Scene, space: int) -> tuple[int, int, float, float, float]:
    """From a space: its chip, and of the other chips the distance to the nearest, the best odds
    that the next roll reaches on average, and their odds and number weighted by closeness."""
    own, nearest, odds_around, chips_around = NO_CHIP, NO_WAY, 0.0, 0.0
    for steps in range(ROLLS + 1):
        scene.best_odds[steps] = 0
    for i in range(scene.on_board):
        steps = distance(rules, space, scene.space[i])
        if steps == 0:
            own = scene.chip[i]
            continue
        nearest = min(nearest, steps)
        bucket = min(steps, ROLLS)
        scene.best_odds[bucket] = max(scene.best_odds[bucket], scene.odds[i])
        odds_around += CLOSENESS[min(steps, 2 * FAR)] * scene.odds[i]
        chips_around += CLOSENESS[min(steps, 2 * FAR)]
    best, odds_next = scene.best_odds[1], 0.0
    for roll in range(LOWEST_ROLL, HIGHEST_ROLL + 1):
        best = max(best, scene.best_odds[roll])
        odds_next += best / 6
    return own, nearest, odds_next, odds_around, chips_around


@compiled
def describe_table(seen: Parts, rules: Tables, scene: Scene, out: Any) -> None:
    for phase in range(len(out.phase)):
        out.phase[phase] = seen.phase[phase]
    out.players[rules.players - 2] = 1
    out.roll, out.explosions, out.race_open = seen.roll[0], seen.explosions[0], seen.race_open[0]
    explosions_left = rules.explosions - count_of(seen.explosions[0], rules.explosions)
    if 1 <= explosions_left <= 3:
        out.explosions_left[explosions_left - 1] = 1
    missing = rules.emblems_needed - scene.emblems[0]
    out.my_emblems_missing[count_of(missing / 3, 3)] = 1

    out.chips_left = scene.on_board / CHIPS
    here, roll = scene.position[0], count_of(seen.roll[0], HIGHEST_ROLL)
    for i in range(scene.on_board):
        out.emblems_left += scene.odds[i] / EMBLEMS
        if distance(rules, here, scene.space[i]) <= roll:
            out.chip_in_reach = 1
            out.odds_in_reach = max(out.odds_in_reach, scene.odds[i])
    out.penguin_in_reach = seen.phase[Phase.MOVE.value] > 0 and rules.penguin_distance[here] <= roll
    out.odds_near_start = look_around(rules, scene, rules.start[scene.seat])[2]
    for place in range(rules.players):
        describe_player(seen, rules, scene, place, out)


@compiled
def describe_player(seen: Parts, rules: Tables, scene: Scene, place: int, out: Any) -> None:
    chips, emblems, space = scene.chips[place], scene.emblems[place], scene.position[place]
    out.seated[place] = 1
    out.turn[place] = seen.turn[place]
    out.announced[place] = seen.announced[place]
    out.lost_to_penguin[place] = seen.lost_to_penguin[place]
    out.chips[place] = chips / 6
    out.emblems[place] = emblems / 3
    out.emblems_missing[place] = max(rules.emblems_needed - emblems, 0) / 2
    out.enough_chips[place] = chips >= rules.emblems_needed
    out.just_declined[place] = chips > 0 and count_of(seen.declined_with[place], CHIPS) == chips

    best_rival = 0.0
    for other in range(rules.players):
        if other != place:
            best_rival = max(best_rival, scene.chips[other] + scene.emblems[other])
    ahead = chips + emblems - best_rival
    out.points_ahead[place] = ahead / PENGUIN_POINTS
    out.capture_wins[place] = min(max((ahead + PENGUIN_POINTS) / 2, -1.0), 1.0)
    out.penguin_distance[place] = min(rules.penguin_distance[space] / FAR, 2.0)
    out.penguin_next[place] = next_roll_reaches(rules.penguin_distance[space])
    out.odds_next[place] = look_around(rules, scene, space)[2]


@compiled
def describe_move(seen: Parts, rules: Tables, scene: Scene, space: int, out: Any) -> None:
    chip, nearest, odds_next, odds_around, chips_around = look_around(rules, scene, space)
    if chip != NO_CHIP:
        odds = seen.emblem_odds[chip]
        out.chip, out.odds, out.sure, out.blank = 1, odds, odds == 1, odds == 0
        if chip >= COMMANDOS and odds == 0.5 and scene.space_of[chip ^ 1] >= 0:
            out.tells_twin = 1
            out.twin_next = next_roll_reaches(distance(rules, space, scene.space_of[chip ^ 1]))
    out.odds_next = odds_next
    out.chip_next = next_roll_reaches(nearest)
    out.nearest_chip = min(nearest / FAR, 2.0)
    out.odds_around = odds_around
    out.chips_around = chips_around / 2

    to_penguin = rules.penguin_distance[space]
    out.battles_penguin = to_penguin == 0 and (seen.announced[0] > 0 or seen.race_open[0] > 0)
    out.penguin_next = next_roll_reaches(to_penguin)
    out.penguin_distance = min(2 * to_penguin / FAR, 4.0)
    out.stays = space == scene.position[0]
    out.manhole = rules.is_manhole[space]
    out.underground = rules.is_underground[space]

    # A figure shortens a rival's way, takes a Battle Space from him, or closes his shaft.
    for rival in range(1, rules.players):
        steps, eagerness = distance(rules, scene.position[rival], space), scene.eagerness[rival]
        out.rival_next = max(out.rival_next, next_roll_reaches(steps))
        out.eager_rival_next = max(out.eager_rival_next, next_roll_reaches(steps) * eagerness)
        if steps + to_penguin == rules.penguin_distance[scene.position[rival]]:
            if to_penguin == 0:
                out.blocks_rival += eagerness
            elif rules.is_manhole[space]:
                out.closes_rivals_shaft += eagerness
            else:
                out.on_rivals_way += eagerness
