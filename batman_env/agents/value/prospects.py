"""What a seat's next move may bring: the facts that depend on where its figure stands."""

from typing import Any, TypeAlias

import numpy as np

from batman_env.agents.value.outlook import Outlook
from batman_env.engine.knowledge import known_backs, twins
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit, stack_record
from batman_env.engine.state import (
    ALL_CHIPS,
    CHIPS,
    COMMANDO_CHIPS,
    COMMANDO_EMBLEMS,
    COMMANDOS,
    HIGHEST_ROLL,
    LOWEST_ROLL,
    State,
)
from batman_env.engine.tables import ROLLS, Tables, distance

FAR = 24  # longer ways count as this long
DETOUR = 4  # the guessed cost of walking round a closed shaft
NOTHING = -1
CLOSENESS = 0.8 ** np.arange(FAR + 1)
IN_ONE_ROLL = np.clip((HIGHEST_ROLL + 1 - np.arange(FAR + 1)) / 6, 0, 1)
_TWO_ROLLS = np.add.outer(*[np.arange(LOWEST_ROLL, ROLLS)] * 2)
IN_TWO_ROLLS = np.array([(steps <= _TWO_ROLLS).mean() for steps in range(FAR + 1)])

SCRATCH = np.dtype(
    [
        ("hope", np.float64, (CHIPS,)),  # the odds as the seat sees them
        ("claimed", np.float64, (CHIPS,)),  # how likely an earlier seat is to go for each chip
        ("best", np.int64, (ROLLS + 1,)),  # by distance: the rank of the most hopeful chip
    ]
)
Scratch: TypeAlias = Any

spare_scratch = stack_record(SCRATCH)


@compiled
def describe_chips_ahead(
    game: State, rules: Tables, outlook: Outlook, seat: int, figure: int, work: Scratch, out: Any
) -> None:
    """`figure` is the space of a Batman who will stand still until this seat has moved."""
    here = game.position[seat]
    from_here = rules.distances[here * rules.spaces :]
    from_figure = rules.distances[figure * rules.spaces :]
    from_home = rules.distances[rules.start[seat] * rules.spaces :]
    to_figure = from_here[figure]
    figure_is_near = 0 < to_figure <= HIGHEST_ROLL
    _write_hopes(game, outlook, seat, work)
    for steps in range(ROLLS + 1):
        work.best[steps] = NOTHING
    around = hoped = near_home = nearest = 0.0
    chips = ALL_CHIPS & ~game.taken
    while chips:
        chip = np.uint64(lowest_bit(chips))  # Unsigned indices are quicker.
        chips &= chips - 1
        space, hope = np.uint16(game.chip_space[chip]), work.hope[chip]
        steps = from_here[space]
        if figure_is_near and to_figure + from_figure[space] == steps:
            changes_level = rules.is_underground[here] != rules.is_underground[space]
            steps += DETOUR if changes_level and rules.is_manhole[figure] else -1
        closeness = CLOSENESS[np.uint64(min(steps, FAR))]
        around += closeness * outlook.odds[chip]
        hoped += closeness * (hope * hope) * (hope * hope)
        nearest = max(nearest, closeness * hope)
        near_home += CLOSENESS[np.uint64(min(from_home[space], FAR))] * hope * hope
        bucket = np.uint64(min(steps, ROLLS))
        work.best[bucket] = max(work.best[bucket], int(hope * 1000) << 5 | np.int64(chip))
    out.odds_around, out.hopes_around = around / 2, hoped
    out.nearest_hope, out.hopes_near_home = nearest * 2, near_home
    _describe_picks(game, rules, outlook, work, out)


@compiled
def _describe_picks(game: State, rules: Tables, outlook: Outlook, work: Scratch, out: Any) -> None:
    """Means over the next roll, if the seat goes for the most hopeful chip in reach."""
    any_chip = fair = sure = gain = hoped = clown = contested = onwards = 0.0
    rank = max(work.best[0], work.best[1])
    for roll in range(LOWEST_ROLL, ROLLS):
        work.best[roll] = rank = max(rank, work.best[roll])
        if rank != NOTHING:
            chip = rank & 31
            hope, odds = work.hope[chip], outlook.odds[chip]
            any_chip += 1
            fair += hope > 0.25
            sure += hope > 0.8
            gain += odds
            hoped += hope
            clown += hope * (chip >= COMMANDOS) * (1 - (game.taken >> (chip ^ 1) & 1))
            contested += hope * work.claimed[chip]
            onwards += odds * IN_ONE_ROLL[min(rules.penguin_distance[game.chip_space[chip]], FAR)]
    for roll in range(LOWEST_ROLL, ROLLS):
        if work.best[roll] != NOTHING:
            work.claimed[work.best[roll] & 31] += 1 / 6
    out.chip_next, out.fair_chip_next, out.sure_chip_next = any_chip / 6, fair / 6, sure / 6
    out.odds_next, out.hope_next, out.fresh_pair_next = gain / 4, hoped / 4, clown / 3
    out.contested, out.emblem_then_penguin = contested / 3, onwards / 3


@compiled
def _write_hopes(game: State, outlook: Outlook, seat: int, work: Scratch) -> None:
    """The viewer goes by its beliefs. Another seat is taken to go by the backs that it has seen."""
    known = ALL_CHIPS if seat == outlook.viewer else known_backs(game, seat)
    left = float(COMMANDO_EMBLEMS)
    for chip in range(COMMANDOS):
        left -= outlook.odds[chip] * (known >> chip & 1)
    unseen = max(left, 0.0) / max(count_bits(COMMANDO_CHIPS & ~known), 1)
    known |= twins(known)
    for chip in range(CHIPS):
        guess = unseen if chip < COMMANDOS else 0.5
        work.hope[chip] = outlook.odds[chip] if known >> chip & 1 else guess


@compiled
def describe_way_to_penguin(game: State, rules: Tables, seat: int, figure: int, out: Any) -> None:
    """A figure on the way is a stepping stone, unless it closes a shaft or takes the last space."""
    here = game.position[seat]
    steps, beyond = rules.penguin_distance[here], rules.penguin_distance[figure]
    out.way_blocked = 0
    if here != figure and distance(rules, here, figure) + beyond == steps:
        blocked = beyond == 0 or rules.is_manhole[figure]
        out.way_blocked = blocked * IN_TWO_ROLLS[min(steps, FAR)]
        steps += DETOUR if blocked else -1
    steps = min(steps, FAR)
    out.penguin_distance = steps / 8
    out.penguin_next, out.penguin_in_two = IN_ONE_ROLL[steps], IN_TWO_ROLLS[steps]
    out.penguin_from_home = min(rules.penguin_distance[rules.start[seat]], FAR) / 12
