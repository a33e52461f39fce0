"""What a viewer knows of the backs. `known_backs` is the one door that secrets pass."""

from typing import NamedTuple

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import copy_record, count_bits
from batman_env.engine.state import (
    ALL_CHIPS,
    CHIPS,
    CLOWN_CHIPS,
    COMMANDO_CHIPS,
    COMMANDO_EMBLEMS,
    COMMANDOS,
    Phase,
    Sight,
    State,
)

# A viewer is a seat, or one of these.
SPECTATOR = -1
ALL_SEEING = -2

FIRST_TWINS = sum(1 << chip for chip in range(COMMANDOS, CHIPS, 2))


class Deductions(NamedTuple):
    sure: int  # the chips that must have an emblem
    unsure: int  # the chips that may have one
    commando_odds: float  # for each unseen Commando


@compiled
def known_backs(game: State, viewer: int) -> int:
    """One's own chips and those shown by announcing; all of them once the game is over."""
    if viewer == ALL_SEEING or game.phase == Phase.OVER:
        return ALL_CHIPS
    if viewer == SPECTATOR:
        return game.revealed
    if game.sight[viewer] == Sight.OWN:
        return game.revealed | game.held[viewer]
    return game.taken if game.sight[viewer] == Sight.HANDS else ALL_CHIPS


@compiled
def seen_emblems(game: State, viewer: int) -> int:
    return game.emblems & known_backs(game, viewer)


@compiled
def look(game: State, viewer: int, seen: State) -> None:
    """Copy the game to `seen` with every unknown back blank. Agents and pictures get only this."""
    copy_record(seen, game)
    seen.emblems = seen_emblems(game, viewer)


@compiled
def twins(chips: int) -> int:
    """The other clown of each clown in the set."""
    return (chips & FIRST_TWINS) << 1 | (chips >> 1) & FIRST_TWINS


@compiled
def deduce(game: State, viewer: int) -> Deductions:
    """One clown's back tells its twin's; the unseen Commandos share the emblems that are left."""
    known, emblems = known_backs(game, viewer), seen_emblems(game, viewer)
    unseen_commandos = COMMANDOS - count_bits(known & COMMANDO_CHIPS)
    emblems_left = COMMANDO_EMBLEMS - count_bits(emblems & COMMANDO_CHIPS)
    return Deductions(
        emblems | twins(known & ~emblems),
        ALL_CHIPS & ~(known | twins(known)),
        emblems_left / max(unseen_commandos, 1),
    )


@compiled
def emblem_odds(deductions: Deductions, chip: int) -> float:
    chance = deductions.commando_odds if chip < COMMANDOS else 0.5
    return ((deductions.sure >> chip) & 1) + ((deductions.unsure >> chip) & 1) * chance


@compiled
def expected_emblems(deductions: Deductions, chips: int) -> float:
    unsure = chips & deductions.unsure
    return (
        count_bits(chips & deductions.sure)
        + count_bits(unsure & CLOWN_CHIPS) * 0.5
        + count_bits(unsure & COMMANDO_CHIPS) * deductions.commando_odds
    )
