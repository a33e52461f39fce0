"""The `spaces` network's logits for a state, for other compiled code to call."""

from typing import Any

from batman_env.agents.networks.scoring import Sheet, score
from batman_env.engine import bitsets
from batman_env.engine.actions import count_legal, nth_legal
from batman_env.engine.runtime.compiling import compiled_apart
from batman_env.engine.state import Array, Phase, State
from batman_env.engine.tables import Tables
from batman_env.forms.v0 import FIXED_SIZE, as_parts, write_observation


@compiled_apart
def score_state(game: State, rules: Tables, survey: Array, layers: Any, sheet: Sheet) -> int:
    """Fill `sheet.legal` and `sheet.logits` from what the player to act knows, and count them."""
    vector = sheet.vector[: FIXED_SIZE + 2 * rules.circles + rules.spaces]
    write_observation(game, rules, game.player, game.player, vector)
    count, space = count_legal(game, rules), bitsets.NONE
    for i in range(count):
        if game.phase == Phase.MOVE:
            sheet.legal[i] = space = bitsets.first_after(game.reachable, rules.words, space)
        else:
            sheet.legal[i] = nth_legal(game, rules, i)
    score(as_parts(vector), rules, survey, layers, count, sheet)
    return count
