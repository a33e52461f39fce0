"""Beliefs by Bayes' rule, from the backs that a viewer has seen and from the opponent model."""

import math
from typing import Any

import numpy as np

from batman_env.agents.planning.opponent_model import (
    COUNTS,
    GUESSES,
    HAS_EMBLEM,
    OpponentModel,
    count_guesses,
    secret_commandos,
    stack_row,
)
from batman_env.agents.value.features import STYLES, SURE, Belief
from batman_env.engine.knowledge import deduce, emblem_odds, known_backs
from batman_env.engine.state import (
    CHIPS,
    COMMANDO_CHIPS,
    COMMANDOS,
    MAX_PLAYERS,
    State,
)
from batman_env.engine.tables import Tables
from batman_env.jit.compiling import compiled, compiled_fastmath
from batman_env.jit.intrinsics import Array, count_bits, stack_record

# A belief this near to the plain odds is the plain odds. The features rank chips by their odds, so
# the last bit of a sum, which depends on the CPU, would otherwise choose among equal chips.
ROUNDING = 1e-5

WAYS = np.array([[math.comb(n, k) for k in range(COUNTS)] for n in range(COMMANDOS + 1)], float)

stack_sums = stack_record(
    np.dtype(
        [
            ("clowns", np.float32, (GUESSES,)),
            ("likelihood", np.float32, (MAX_PLAYERS, COUNTS, GUESSES)),  # over all styles
            ("posterior", np.float32, (MAX_PLAYERS, COUNTS, GUESSES)),
            ("counts", np.int64, (MAX_PLAYERS,)),
            ("emblems", np.float64, (MAX_PLAYERS + 1,)),  # on unseen Commandos; last, the board's
        ]
    )
)


@compiled_fastmath
def believe(
    model: OpponentModel, seen: State, tables: Tables, priors: Array, viewer: int, belief: Belief
) -> None:
    """`priors` are the chances of the styles before any play. `seen` is the viewer's copy."""
    sums = stack_sums()
    for seat in range(tables.players):
        for count in range(count_guesses(seen, seat)):
            row = sums.likelihood[seat, count]
            sums.posterior[seat, count] = 0
            if seat == viewer:  # Its own play tells it nothing.
                row[:] = 1
                continue
            row[:] = 0
            for style in range(STYLES):
                prior, own = priors[style], model.likelihood[seat, style, count]
                for guess in range(GUESSES):
                    row[guess] += prior * own[guess]
    total = _sum_over_guesses(seen, tables, viewer, sums)

    belief.viewer = viewer
    deductions = deduce(seen, viewer)
    for chip in range(CHIPS):
        belief.odds[chip] = plain = emblem_odds(deductions, chip)
        if 0 < plain < 1:
            odds = _weight_of_emblem(seen, tables, sums, chip) / total
            if abs(odds - plain) > ROUNDING:
                belief.odds[chip] = min(max(odds, 2 * SURE), 1 - 2 * SURE)
    for seat in range(tables.players):
        belief.styles[seat] = 0
        if seat == viewer:
            continue
        for count in range(count_guesses(seen, seat)):
            posterior, likelihood = sums.posterior[seat, count], sums.likelihood[seat, count]
            for style in range(STYLES):
                weight, own = np.float32(0), model.likelihood[seat, style, count]
                for guess in range(GUESSES):
                    weight += posterior[guess] * (own[guess] / likelihood[guess])
                belief.styles[seat, style] += priors[style] * weight / total


@compiled_fastmath
def _sum_over_guesses(seen: State, tables: Tables, viewer: int, sums: Any) -> float:
    """Go through every way to share the Commandos' emblems among the seats. Returns the total."""
    known, allowed, joint = known_backs(seen, viewer), stack_row().at, stack_row().at
    allowed[:], sums.clowns[:], sums.emblems[:], sums.counts[:] = 1, 0, 0, 0
    for chip in range(COMMANDOS, CHIPS):
        if known >> chip & 1:
            fits = HAS_EMBLEM[chip if seen.emblems >> chip & 1 else chip ^ 1]
            for guess in range(GUESSES):
                allowed[guess] *= fits[guess]

    total, more = 0.0, True
    while more:
        ways, on_board = _count_ways(seen, tables, known, sums.counts)
        if ways:
            for guess in range(GUESSES):
                joint[guess] = allowed[guess] * np.float32(ways)
            for seat in range(tables.players):
                row = sums.likelihood[seat, sums.counts[seat]]
                for guess in range(GUESSES):
                    joint[guess] *= row[guess]
            weight = np.float32(0)
            for guess in range(GUESSES):
                weight += joint[guess]
                sums.clowns[guess] += joint[guess]
            for seat in range(tables.players):
                sums.emblems[seat] += weight * sums.counts[seat]
                row = sums.posterior[seat, sums.counts[seat]]
                for guess in range(GUESSES):
                    row[guess] += joint[guess]
            sums.emblems[MAX_PLAYERS] += weight * on_board
            total += float(weight)
        more = _count_on(seen, tables, sums.counts)
    return total


@compiled
def _count_ways(seen: State, tables: Tables, known: int, counts: Array) -> tuple[float, int]:
    """How many deals give the seats these counts, and the unseen emblems left for the board."""
    ways, left = 1.0, tables.commandos // 2 - count_bits(seen.emblems & known & COMMANDO_CHIPS)
    for seat in range(tables.players):
        commandos = secret_commandos(seen, seat)
        if commandos & known:
            ways *= counts[seat] == count_bits(commandos & seen.emblems)
        else:
            ways *= WAYS[count_bits(commandos), counts[seat]]
            left -= counts[seat]
    on_board = count_bits(COMMANDO_CHIPS & ~(seen.taken | known))
    return (ways * WAYS[on_board, left] if left >= 0 else 0.0), left


@compiled
def _count_on(seen: State, tables: Tables, counts: Array) -> bool:
    """Step like an odometer. False once it has gone all the way round."""
    for seat in range(tables.players):
        counts[seat] += 1
        if counts[seat] < count_guesses(seen, seat):
            return True
        counts[seat] = 0
    return False


@compiled_fastmath
def _weight_of_emblem(seen: State, tables: Tables, sums: Any, chip: int) -> float:
    """The unseen Commandos in one hand, or on the board, share their emblems evenly."""
    if chip >= COMMANDOS:
        weight = np.float32(0)
        for guess in range(GUESSES):
            weight += sums.clowns[guess] * HAS_EMBLEM[chip, guess]
        return float(weight)
    for seat in range(tables.players):
        if seen.held[seat] >> chip & 1:
            return sums.emblems[seat] / count_bits(secret_commandos(seen, seat))
    return sums.emblems[MAX_PLAYERS] / count_bits(COMMANDO_CHIPS & ~seen.taken)
