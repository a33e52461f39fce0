"""An observation, turned back into spaces and counts, with what lies around each space."""

from typing import Any, TypeAlias

import numpy as np

from batman_env.agents.networks.lanes import (
    LANES,
    add_product,
    aligned,
    larger,
    load,
    same,
    smaller,
    store,
)
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import record_reader
from batman_env.engine.state import CHIPS, HIGHEST_ROLL, MAX_PLAYERS, MAX_SPACES, NO_CHIP, Array
from batman_env.engine.tables import NO_WAY, TABLES, Tables
from batman_env.forms.v0 import Parts
from batman_env.game.rules import Rules

FAR = 12  # distances are given as a share of this many steps
CLOSENESS = 0.75  # of a chip one step away; each further step multiplies it by this

# Players are listed from the observer on.
SCENE = np.dtype(
    [
        # By space, of the chips on other spaces:
        ("nearest", np.float32, (MAX_SPACES,)),  # the steps to the nearest
        ("odds_next", np.float32, (MAX_SPACES,)),  # the best odds that the next roll reaches
        ("odds_around", np.float32, (MAX_SPACES,)),  # their odds, weighted by closeness
        ("chips_around", np.float32, (MAX_SPACES,)),  # their number, likewise
        ("seat", np.int64),
        ("on_board", np.int64),
        ("rank", np.int32, (32,)),  # scratch
        ("circle", np.int64, (CHIPS,)),  # of the chips on the board, with the best odds first
        ("odds", np.float32, (CHIPS + 2,)),  # likewise, and then a 0
        ("space_of", np.int64, (CHIPS,)),  # by chip; -1 once taken
        ("position", np.uint16, (MAX_PLAYERS,)),
        ("chips", np.float64, (MAX_PLAYERS,)),
        ("emblems", np.float64, (MAX_PLAYERS,)),
        ("eagerness", np.float64, (MAX_PLAYERS,)),  # near 1 when heading for The Penguin
        ("chip_at", np.int8, (MAX_SPACES,)),
    ]
)
Scene: TypeAlias = Any
as_scene = record_reader(SCENE)


def survey_board(rules: Rules) -> np.ndarray:
    """For each run of 16 spaces and each circle: the steps from them to it, and its closeness.

    A circle does not count from its own space.
    """
    tables = np.frombuffer(rules.tables, TABLES)[0]
    spaces, circles = int(tables["spaces"]), tables["circle_space"][: tables["circles"]]
    steps: np.ndarray = np.full((-(-spaces // LANES) * LANES, len(circles)), NO_WAY)
    steps[:spaces] = tables["distances"][: spaces**2].reshape(spaces, spaces)[:, circles]
    steps = steps.reshape(-1, LANES, len(circles)).transpose(0, 2, 1)
    survey = aligned(len(steps), len(circles), 2, LANES)
    survey[:, :, 0] = np.where(steps > 0, steps, NO_WAY)
    survey[:, :, 1] = np.where(steps > 0, CLOSENESS ** np.minimum(steps, 2 * FAR), 0)
    return survey


@compiled
def count_of(share: float, whole: int) -> int:
    """Undo `count / whole`. Any float gives a count from 0 to `whole`: a safe index."""
    return min(int(min(share, 1.0) * whole + 0.5), whole) if share > 0 else 0


@compiled
def read_scene(seen: Parts, rules: Tables, survey: Array, scene: Scene) -> None:
    scene.seat = 0
    for place in range(rules.players):
        scene.seat = place if seen.seat[place] > 0 else scene.seat
        scene.position[place] = max(count_of(seen.position[place], rules.spaces) - 1, 0)
        scene.chips[place] = scene.emblems[place] = 0
        may_battle = seen.announced[place] > 0 or seen.race_open[0] > 0
        scene.eagerness[place] = 1.0 if may_battle else seen.emblem_progress[place] ** 4
    read_chips(seen, rules, scene)
    look_around(survey, scene)


@compiled
def read_chips(seen: Parts, rules: Tables, scene: Scene) -> None:
    for space in range(rules.spaces):
        scene.chip_at[space] = NO_CHIP
    # Counting the better chips sorts them with no branch to guess wrong.
    rank = scene.rank
    for chip in range(len(rank)):
        rank[chip] = -1
    for chip in range(CHIPS):
        if count_of(seen.chip_circle[chip], rules.circles):
            rank[chip] = count_of(seen.emblem_odds[chip], 1 << 24) * len(rank) + chip
    on_board = 0
    for chip in range(CHIPS):
        if rank[chip] >= 0:
            better = np.int32(0)
            for other in range(len(rank)):
                better = np.int32(better + (rank[other] > rank[chip]))
            circle = scene.circle[better] = count_of(seen.chip_circle[chip], rules.circles) - 1
            scene.odds[better] = seen.emblem_odds[chip]
            scene.space_of[chip] = rules.circle_space[circle]
            scene.chip_at[rules.circle_space[circle]] = chip
            on_board += 1
        else:
            holder = max(count_of(seen.chip_holder[chip], MAX_PLAYERS) - 1, 0)
            scene.space_of[chip] = -1
            scene.chips[holder] += 1
            scene.emblems[holder] += seen.emblem_odds[chip]
    scene.on_board, scene.odds[on_board] = on_board, 0


@compiled
def look_around(survey: Array, scene: Scene) -> None:
    for run in range(len(survey)):
        nearest, best, odds_around, chips_around = same(NO_WAY), same(0), same(0), same(0)
        for i in range(scene.on_board):
            at = (run * survey.shape[1] + scene.circle[i]) * 2 * LANES
            nearest, closeness = smaller(nearest, load(survey, at)), load(survey, at + LANES)
            odds_around = add_product(odds_around, closeness, scene.odds[i])
            chips_around = add_product(chips_around, closeness, 1)
            # A roll that reaches any of the chips so far gets at least this chip's odds.
            reached = smaller(larger(add_product((HIGHEST_ROLL + 1) / 6, nearest, -1 / 6), 0), 1)
            best = add_product(best, reached, scene.odds[i] - scene.odds[i + 1])
        store(scene.nearest, run * LANES, nearest)
        store(scene.odds_next, run * LANES, best)
        store(scene.odds_around, run * LANES, odds_around)
        store(scene.chips_around, run * LANES, chips_around)
