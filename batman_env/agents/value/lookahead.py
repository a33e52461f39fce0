"""The value of a position, and of each way in which a battle may end."""

from typing import Any

import numpy as np

from batman_env.agents.value.facts import MOST_FACTS, describe, first_listed
from batman_env.agents.value.layers import Layers, run_network, spare_units
from batman_env.agents.value.outlook import Outlook, see_back, spare_outlook
from batman_env.agents.value.standings import count_points, spare_standings, write_final_shares
from batman_env.engine.dice import face_chance
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import copy_record, stack_record
from batman_env.engine.state import (
    MAX_PLAYERS,
    NO_CHIP,
    Array,
    Face,
    Outcome,
    Phase,
    State,
    spare_state,
)
from batman_env.engine.tables import Tables
from batman_env.engine.turns import battle, chip_on, seat_after

# A battle ends in a face of the die, or in this: a bat that wins a chip with an emblem.
EMBLEM = len(Face)
ENDINGS = EMBLEM + 1

spare_facts = stack_record(np.dtype([("at", np.float32, (MOST_FACTS,))]))
spare_values = stack_record(
    np.dtype(
        [
            ("mean", np.float64, (MAX_PLAYERS,)),
            ("chance", np.float64, (ENDINGS,)),
            ("after", np.float64, (ENDINGS, MAX_PLAYERS)),
        ]
    )
)


@compiled_apart
def write_value(
    game: State, rules: Tables, layers: Layers, outlook: Outlook, shares: Array
) -> None:
    """Each seat's expected share, where no move and no battle is due."""
    standings = spare_standings()
    count_points(game, rules, outlook, standings)
    if game.outcome == Outcome.CAPTURED:
        write_final_shares(rules, standings, shares)
    elif game.phase == Phase.OVER:
        for seat in range(rules.players):
            shares[seat] = 0
    else:
        facts, chances = spare_facts().at, spare_units().at
        describe(game, rules, outlook, standings, facts)
        run_network(layers, facts, rules.players + 1, chances)  # The last outcome is: nobody wins.
        seat = first_listed(game, rules, outlook)
        for place in range(rules.players):
            shares[seat] = chances[place]
            seat = seat_after(rules, seat)


@compiled
def chip_at_stake(game: State, rules: Tables) -> int:
    """NO_CHIP if no battle is due, or if it is with The Penguin."""
    if game.phase != Phase.BATTLE or game.player != game.turn:
        return NO_CHIP
    return chip_on(game, rules, game.position[game.player])


@compiled
def end_battle(game: State, rules: Tables, outlook: Outlook, ending: int) -> None:
    chip = chip_at_stake(game, rules)
    face = Face.BAT.value if ending == EMBLEM else ending
    battle(game, rules, face)
    if face == Face.BAT and chip != NO_CHIP:
        see_back(outlook, chip, ending == EMBLEM)


@compiled_apart
def look_ahead(
    game: State, rules: Tables, layers: Layers, outlook: Outlook, values: Any, same_losses: bool
) -> None:
    """Write the `mean` value of a game in which no move is due.

    If a battle is due, also write each ending's `chance`, and the value `after` it. A lost battle
    for one chip is much like that for another, so `same_losses` keeps those values as they are.
    """
    battles = game.phase == Phase.BATTLE
    _write_chances(game, rules, outlook, battles, values.chance)
    later, later_outlook = spare_state(), spare_outlook()
    for seat in range(rules.players):
        values.mean[seat] = 0
    for ending in range(ENDINGS):
        if values.chance[ending] <= 0:
            continue
        if not (same_losses and Face.BAT < ending < EMBLEM):
            copy_record(later, game)
            copy_record(later_outlook, outlook)
            if battles:
                end_battle(later, rules, later_outlook, ending)
            write_value(later, rules, layers, later_outlook, values.after[ending])
        for seat in range(rules.players):
            values.mean[seat] += values.chance[ending] * values.after[ending, seat]


@compiled
def _write_chances(game: State, rules: Tables, outlook: Outlook, battles: bool, out: Array) -> None:
    for ending in range(ENDINGS):
        out[ending] = face_chance(rules, ending) if battles else ending == 0
    chip = chip_at_stake(game, rules)
    if chip != NO_CHIP:
        out[EMBLEM] = out[Face.BAT.value] * outlook.odds[chip]
        out[Face.BAT.value] -= out[EMBLEM]
