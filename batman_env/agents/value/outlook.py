"""What a judge believes of the backs. The value reads backs from here, never from the state."""

from typing import Any, TypeAlias

import numpy as np

from batman_env.engine.knowledge import SPECTATOR, deduce, emblem_odds
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import copy_record, stack_record
from batman_env.engine.state import CHIPS, COMMANDOS, MAX_PLAYERS, NOBODY, State, spare_state

STYLES = 5  # the kinds of rival that `planning/styles.py` tells apart
SURE = 1e-4  # odds this near to 0 or 1 count as known

OUTLOOK = np.dtype(
    [
        ("viewer", np.int64),  # the seat that believes this, or NOBODY for an onlooker
        ("odds", np.float64, (CHIPS,)),
        ("styles", np.float32, (MAX_PLAYERS, STYLES)),  # by seat, if the viewer reads its rivals
    ]
)
Outlook: TypeAlias = Any

spare_outlook = stack_record(OUTLOOK)


@compiled
def look_on(game: State, known: int, outlook: Outlook) -> None:
    """The outlook of an onlooker who has seen the backs of the `known` chips."""
    shown = spare_state()
    copy_record(shown, game)
    shown.revealed = known
    deductions = deduce(shown, SPECTATOR)
    outlook.viewer = NOBODY
    for chip in range(CHIPS):
        outlook.odds[chip] = emblem_odds(deductions, chip)
    for seat in range(MAX_PLAYERS):
        for style in range(STYLES):
            outlook.styles[seat, style] = 0


@compiled
def see_back(outlook: Outlook, chip: int, emblem: bool) -> None:
    """A clown's back tells its twin's. A Commando's leaves one fewer of its kind for the others."""
    odds = outlook.odds
    if chip >= COMMANDOS:
        odds[chip ^ 1] = not emblem
    elif SURE < odds[chip] < 1 - SURE:
        alike = 0.0
        for other in range(COMMANDOS):
            if SURE < odds[other] < 1 - SURE:
                alike += _chance_of(odds[other], emblem)
        left = max(alike - 1, 0.0) / max(alike - _chance_of(odds[chip], emblem), SURE)
        for other in range(COMMANDOS):
            if SURE < odds[other] < 1 - SURE:
                odds[other] = _chance_of(left * _chance_of(odds[other], emblem), emblem)
    odds[chip] = emblem


@compiled
def _chance_of(odds: float, emblem: bool) -> float:
    return odds if emblem else 1 - odds
