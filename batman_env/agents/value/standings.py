"""The points that each seat is thought to have, and who would win if the game ended now."""

import math
from typing import Any, TypeAlias

import numpy as np

from batman_env.agents.value.outlook import Outlook
from batman_env.engine.knowledge import twins
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit, stack_record
from batman_env.engine.state import MAX_PLAYERS, PENGUIN_POINTS, Array, State
from batman_env.engine.tables import Tables

STANDINGS = np.dtype(
    [(name, np.float64, (MAX_PLAYERS,)) for name in ("emblems", "points", "variance", "share")]
)
Standings: TypeAlias = Any

spare_standings = stack_record(STANDINGS)


@compiled
def count_points(game: State, rules: Tables, outlook: Outlook, standings: Standings) -> None:
    for seat in range(rules.players):
        chips = held = game.held[seat]
        emblems = variance = 0.0
        while chips:
            chip = lowest_bit(chips)
            chips &= chips - 1
            odds = outlook.odds[chip]
            emblems += odds
            # Two twins in one hand are one emblem for sure.
            variance += odds * (1 - odds) * (1 - (twins(held) >> chip & 1))
        standings.emblems[seat], standings.variance[seat] = emblems, variance
        standings.points[seat] = count_bits(held) + emblems + PENGUIN_POINTS * (game.captor == seat)


@compiled
def chance_ahead(standings: Standings, seat: int, rival: int, bonus: int) -> float:
    """A tie counts as a half. It is exact if both hands are known, and else a smooth estimate."""
    lead = standings.points[seat] + bonus - standings.points[rival]
    spread = math.sqrt(standings.variance[seat] + standings.variance[rival] + 1e-4)
    z = min(max(lead / (2.5 * spread), -1.0), 1.0)
    return 0.5 + z * (15 + z * z * (3 * z * z - 10)) / 16


@compiled
def write_final_shares(rules: Tables, standings: Standings, shares: Array) -> None:
    """Each seat's share of the win, once The Penguin is captured."""
    total = 0.0
    for seat in range(rules.players):
        standings.share[seat] = 1
        for rival in range(rules.players):
            standings.share[seat] *= chance_ahead(standings, seat, rival, 0)
        total += standings.share[seat]
    for seat in range(rules.players):
        shares[seat] = standings.share[seat] / total
