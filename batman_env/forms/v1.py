"""The observation vector of `batman_v1`. `docs/environment.md` describes each part.

It begins with the parts of v0 that do not depend on the board. A part by player lists the players
from the observer on, and the places of absent players are 0.
"""

import numpy as np

from batman_env.engine.knowledge import deduce, emblem_odds
from batman_env.engine.moves import NO_SPACE, can_reach, next_move
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import record_reader
from batman_env.engine.state import (
    CHIPS,
    HIGHEST_ROLL,
    MAX_PLAYERS,
    NO_BATTLE,
    Array,
    Face,
    Phase,
    State,
)
from batman_env.engine.tables import Tables
from batman_env.engine.turns import may_battle_penguin
from batman_env.forms import v0

BOUNDS = (0.0, 1.0)
RIVALS = MAX_PLAYERS - 1
PLAY_PARTS = {
    "passed": RIVALS * CHIPS,
    "battled": RIVALS * CHIPS,
    "last_roll": MAX_PLAYERS,
    "last_from": MAX_PLAYERS,
    "last_to": MAX_PLAYERS,
    "last_battle": MAX_PLAYERS * len(Face),
    "turns": 1,
}
FACES = len(Face)
FIRST_SPACE = v0.FIXED_SIZE + sum(PLAY_PARTS.values())
as_play = record_reader(np.dtype([(name, np.float32, (n,)) for name, n in PLAY_PARTS.items()]))

# The columns of each part that is a table.
FACTS = {"spaces": ("chip", "odds", "own", "penguin")}
CHIP, ODDS, OWN, PENGUIN = range(len(FACTS["spaces"]))
SPACE_FACTS = len(FACTS["spaces"])


def part_sizes(spaces: int, circles: int) -> dict[str, int]:
    """In the vector's order. The part whose size depends on the board comes last."""
    return v0.FIXED_PARTS | PLAY_PARTS | {"spaces": spaces * SPACE_FACTS}


@compiled
def write_observation(game: State, rules: Tables, seat: int, viewer: int, vector: Array) -> None:
    """Write the position from `seat`'s side of the table, with the backs that `viewer` knows."""
    v0.write_fixed_parts(game, rules, seat, viewer, vector)
    write_play(game, rules, seat, vector[v0.FIXED_SIZE :])
    write_spaces(game, rules, seat, viewer, vector[FIRST_SPACE:])


@compiled
def write_play(game: State, rules: Tables, observer: int, vector: Array) -> None:
    out = as_play(vector)
    out.turns[0] = game.turns / rules.max_turns
    for place in range(rules.players):
        seat = (observer + place) % rules.players
        if place > 0:
            v0.add_for_chips(out.passed[(place - 1) * CHIPS :], game.passed[seat], 1.0)
            v0.add_for_chips(out.battled[(place - 1) * CHIPS :], game.battled[seat], 1.0)
        if game.last_roll[seat]:
            out.last_roll[place] = game.last_roll[seat] / HIGHEST_ROLL
            out.last_from[place] = (game.last_from[seat] + 1) / rules.spaces
            out.last_to[place] = (game.last_to[seat] + 1) / rules.spaces
        if game.last_face[seat] != NO_BATTLE:
            out.last_battle[place * FACES + game.last_face[seat]] = 1


@compiled
def write_spaces(game: State, rules: Tables, seat: int, viewer: int, out: Array) -> None:
    out[game.position[seat] * SPACE_FACTS + OWN] = 1
    if game.phase != Phase.MOVE or game.player != seat:
        return
    deductions = deduce(game, viewer)
    for chip in range(CHIPS):
        space = game.chip_space[chip]
        if not (game.taken >> chip) & 1 and can_reach(game, space):
            out[space * SPACE_FACTS + CHIP] = 1
            out[space * SPACE_FACTS + ODDS] = emblem_odds(deductions, chip)
    if may_battle_penguin(game, seat):
        space = next_move(game, rules, NO_SPACE)
        while space != NO_SPACE:
            away = rules.penguin_distance[space] / rules.farthest_from_penguin
            out[space * SPACE_FACTS + PENGUIN] = 1 - min(away, 1.0)
            space = next_move(game, rules, space)
