"""What the `spaces` network reads: a few numbers for the table, and a few for each legal action.

They are worked out from the observation and the board alone, so they hold no secret. Agent files
depend on their order and meaning: other features need a new kind of network beside this one.
"""

from typing import Any

import numpy as np

from batman_env.agents.networks.scene import FAR, Scene, count_of, read_scene
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import record_reader
from batman_env.engine.state import (
    CHIPS,
    COMMANDOS,
    EMBLEMS,
    HIGHEST_ROLL,
    MAX_PLAYERS,
    NO_CHIP,
    PENGUIN_POINTS,
    Array,
    Phase,
)
from batman_env.engine.tables import Tables, distance
from batman_env.forms.v0 import Parts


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
# The parts of the observation that it reads, beside the number of players.
PARTS_READ = (  # noqa: SIM905
    "phase roll explosions race_open seat turn position announced lost_to_penguin declined_with "
    "emblem_progress chip_circle chip_holder emblem_odds"
).split()
TABLE_FEATURES = TABLE.itemsize // 4
ACTION_FEATURES = ACTION.itemsize // 4

as_table_features = record_reader(TABLE)
as_action_features = record_reader(ACTION)

# By steps. Looking up is quicker than dividing.
REACH = np.clip((HIGHEST_ROLL + 1 - np.arange(HIGHEST_ROLL + 2)) / 6, 0, 1)


@compiled_apart
def describe(
    seen: Parts,
    rules: Tables,
    survey: Array,
    scene: Scene,
    legal: Array,
    table_out: Array,
    action_out: Array,
) -> None:
    """Write the table's features, and a row of `action_out` for each action in `legal`."""
    read_scene(seen, rules, survey, scene)
    for feature in range(TABLE_FEATURES):
        table_out[feature] = 0
    describe_table(seen, rules, scene, as_table_features(table_out))
    for i in range(len(legal)):
        for feature in range(ACTION_FEATURES):
            action_out[i, feature] = 0
        out = as_action_features(action_out[i])
        if legal[i] < rules.spaces:
            space: Any = np.uint16(legal[i])  # An unsigned index needs no check of its sign.
            describe_move(seen, rules, scene, space, out)
        else:
            out.yes, out.no = legal[i] == rules.yes, legal[i] == rules.no


@compiled
def next_roll_reaches(steps: int) -> float:
    return REACH[np.uint16(min(steps, HIGHEST_ROLL + 1))]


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
    emblems_left, any_in_reach, best_in_reach = 0.0, False, 0.0
    for i in range(scene.on_board):
        in_reach = distance(rules, here, rules.circle_space[scene.circle[i]]) <= roll
        emblems_left += scene.odds[i]
        any_in_reach |= in_reach
        best_in_reach = max(best_in_reach, scene.odds[i] * in_reach)
    out.emblems_left = emblems_left / EMBLEMS
    out.chip_in_reach, out.odds_in_reach = any_in_reach, best_in_reach
    out.penguin_in_reach = seen.phase[Phase.MOVE.value] > 0 and rules.penguin_distance[here] <= roll
    out.odds_near_start = scene.odds_next[rules.start[scene.seat]]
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
    out.odds_next[place] = scene.odds_next[space]


@compiled
def describe_move(seen: Parts, rules: Tables, scene: Scene, space: int, out: Any) -> None:
    chip, nearest = scene.chip_at[space], int(scene.nearest[space])
    if chip != NO_CHIP:
        odds = seen.emblem_odds[chip]
        out.chip, out.odds, out.sure, out.blank = 1, odds, odds == 1, odds == 0
        if chip >= COMMANDOS and odds == 0.5 and scene.space_of[chip ^ 1] >= 0:
            out.tells_twin = 1
            out.twin_next = next_roll_reaches(distance(rules, space, scene.space_of[chip ^ 1]))
    out.odds_next = scene.odds_next[space]
    out.chip_next = next_roll_reaches(nearest)
    out.nearest_chip = min(nearest, 2 * FAR) * (1 / FAR)
    out.odds_around = scene.odds_around[space]
    out.chips_around = scene.chips_around[space] / 2

    to_penguin = rules.penguin_distance[space]
    out.battles_penguin = to_penguin == 0 and (seen.announced[0] > 0 or seen.race_open[0] > 0)
    out.penguin_next = next_roll_reaches(to_penguin)
    out.penguin_distance = min(to_penguin, 2 * FAR) * (2 / FAR)
    out.stays = space == scene.position[0]
    out.manhole = rules.is_manhole[space]
    out.underground = rules.is_underground[space]

    # A figure shortens a rival's way, takes a Battle Space from him, or closes his shaft.
    rival_next = eager_rival_next = in_the_way = 0.0
    for rival in range(1, rules.players):
        origin, eagerness = scene.position[rival], scene.eagerness[rival]
        steps = distance(rules, origin, space)
        rival_next = max(rival_next, next_roll_reaches(steps))
        eager_rival_next = max(eager_rival_next, next_roll_reaches(steps) * eagerness)
        in_the_way += eagerness * (steps + to_penguin == rules.penguin_distance[origin])
    out.rival_next, out.eager_rival_next = rival_next, eager_rival_next
    out.blocks_rival = in_the_way * (to_penguin == 0)
    out.closes_rivals_shaft = in_the_way * ((to_penguin > 0) & (rules.is_manhole[space] != 0))
    out.on_rivals_way = in_the_way * ((to_penguin > 0) & (rules.is_manhole[space] == 0))
