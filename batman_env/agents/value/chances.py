"""Each seat's expected share of the win after each event of a game, as some viewer sees it."""

from typing import Any

from batman_env.agents.scripted.detective import choose_by_deduction
from batman_env.agents.value.layers import Layers
from batman_env.agents.value.lookahead import look_ahead, spare_values
from batman_env.agents.value.outlook import look_on, spare_outlook
from batman_env.agents.value.replaying import backs_in_play, replay_event, rewind
from batman_env.engine.actions import decide
from batman_env.engine.dice import deal_unknown_backs, reset_dice
from batman_env.engine.knowledge import ALL_SEEING, known_backs
from batman_env.engine.match import spare_match
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.runtime.intrinsics import copy_record, count_bits
from batman_env.engine.state import Array, Memory, Phase, State, spare_state
from batman_env.engine.tables import Tables, as_tables

DEALS = 32  # of the backs that a viewer cannot see
TRIES = 8  # to find a deal that fits the announcements


@compiled_apart
def write_win_chances(
    tables: Memory,
    layers: Layers,
    states: Array,
    codes: Array,
    lengths: Array,
    viewer: int,
    chances: Array,
) -> None:
    """Add to `chances`, games by events + 1 by seats. ALL_SEEING knows the backs in play."""
    rules, game, values = as_tables(tables), spare_state(), spare_values()
    sample = spare_match()
    for row in range(len(states)):
        rewind(states[row], rules, game)
        for event in range(lengths[row] + 1):
            hidden = backs_in_play(game, rules) & ~known_backs(game, viewer)
            deals = DEALS if hidden else 1
            for deal in range(deals):
                copy_record(sample.game, game)
                if viewer != ALL_SEEING and hidden:
                    _deal_fitting_backs(sample, rules, viewer, deal)
                _value_anywhere(sample.game, rules, layers, values)
                for seat in range(rules.players):
                    chances[row, event, seat] += values.mean[seat] / deals
            if event < lengths[row]:
                replay_event(game, rules, codes[row, event])


@compiled
def _deal_fitting_backs(sample: Any, rules: Tables, viewer: int, deal: int) -> None:
    """Prefers deals in which nobody has just declined to announce with enough emblems."""
    game = sample.game
    reset_dice(sample.dice, 0, deal)
    for _ in range(TRIES):
        deal_unknown_backs(game, viewer, sample.dice)
        fits = True
        for seat in range(rules.players):
            held = game.held[seat]
            if game.declined_with[seat] == count_bits(held) and not game.announced[seat]:
                fits &= count_bits(held & game.emblems) < rules.emblems_needed or held == 0
        if fits:
            return


@compiled
def _value_anywhere(game: State, rules: Tables, layers: Layers, values: Any) -> None:
    """Where a move is due, `detective` makes it first. This changes `game`."""
    outlook = spare_outlook()
    look_on(game, backs_in_play(game, rules), outlook)
    if game.phase == Phase.MOVE:
        decide(game, rules, choose_by_deduction(game, rules, game.turns))
    look_ahead(game, rules, layers, outlook, values, False)
