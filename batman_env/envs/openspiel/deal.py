"""The deal as a row of chance nodes: the first player, each chip's space, and then the backs.

A back is 1 for an emblem and 0 for a blank. One node settles both clowns of a pair, by the back of
the first. So each deal is exactly one path.
"""

from collections.abc import Sequence

from batman_env.engine.state import CHIPS, COMMANDO_EMBLEMS, COMMANDOS
from batman_env.game.records import Deal
from batman_env.game.rules import Rules

CHIPS_WITH_A_NODE = (*range(COMMANDOS), *range(COMMANDOS, CHIPS, 2))
PUBLIC_STEPS = 1 + CHIPS
STEPS = PUBLIC_STEPS + len(CHIPS_WITH_A_NODE)


def outcomes(rules: Rules, dealt: Sequence[int]) -> list[tuple[int, float]]:
    """What the next node may show, each with its chance."""
    if not dealt:
        return _evenly(range(rules.num_players))
    if len(dealt) < PUBLIC_STEPS:
        return _evenly(sorted(set(rules.board.circles) - set(dealt[1:])))
    backs = dealt[PUBLIC_STEPS:]
    if len(backs) >= COMMANDOS:
        return _evenly((0, 1))
    emblem = (COMMANDO_EMBLEMS - sum(backs)) / (COMMANDOS - len(backs))
    return [(back, chance) for back, chance in ((0, 1 - emblem), (1, emblem)) if chance]


def describe(step: int, outcome: int) -> str:
    if step == 0:
        return f"player {outcome} starts"
    if step < PUBLIC_STEPS:
        return f"chip {step - 1} lies on {outcome}"
    return (
        f"chip {CHIPS_WITH_A_NODE[step - PUBLIC_STEPS]} {'has' if outcome else 'lacks'} an emblem"
    )


def to_deal(dealt: Sequence[int]) -> Deal:
    emblems = 0
    for chip, back in zip(CHIPS_WITH_A_NODE, dealt[PUBLIC_STEPS:], strict=True):
        emblems |= back << chip
        if chip >= COMMANDOS:
            emblems |= (1 - back) << (chip + 1)
    return Deal(dealt[0], dealt[1:PUBLIC_STEPS], emblems)


def to_backs(backs: Sequence[bool | None]) -> list[int]:
    """The outcomes that deal these backs, which are given by chip."""
    return [int(bool(backs[chip])) for chip in CHIPS_WITH_A_NODE]


def _evenly(choices: Sequence[int]) -> list[tuple[int, float]]:
    return [(choice, 1 / len(choices)) for choice in choices]
