"""The `spaces` network for states, which spares writing and reading whole vectors."""

from typing import Any

from batman_env.agents.networks.scoring import Sheet, as_sheet, pick, score
from batman_env.engine import bitsets
from batman_env.engine.actions import may_say_no, may_say_yes
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.state import Array, Memory, Phase, State
from batman_env.engine.tables import Tables, as_tables
from batman_env.forms.v0 import as_parts, write_fixed_parts


@compiled_apart
def score_state(game: State, rules: Tables, survey: Array, layers: Any, sheet: Sheet) -> int:
    """Fill `sheet.legal` and `sheet.logits` from what the player to act knows, and count them."""
    count = read_state(game, rules, sheet)
    score(as_parts(sheet.vector[:]), rules, survey, layers, count, sheet)
    return count


@compiled
def read_state(game: State, rules: Tables, sheet: Sheet) -> int:
    write_fixed_parts(game, rules, game.player, game.player, sheet.vector[:])
    count = 0
    if game.phase == Phase.MOVE:
        space = bitsets.first_after(game.reachable, rules.words, bitsets.NONE)
        while space != bitsets.NONE:
            sheet.legal[count] = space
            space = bitsets.first_after(game.reachable, rules.words, space)
            count += 1
    sheet.legal[count] = rules.yes
    count += may_say_yes(game, rules)
    sheet.legal[count] = rules.no
    return count + may_say_no(game)


@compiled
def choose_in_states(
    tables: Memory,
    learned_tables: Memory,
    survey: Array,
    stacks: Any,
    hidden: Array,
    memory: Memory,
    states: Array,
    networks: Array,
    luck: Array,
    actions: Array,
) -> None:
    """`networks` says whose layers of `stacks` play each state, and `hidden` lists the places of
    the vector that are set to 0. The features are those of the rules that the network learned."""
    sheet, learned = as_sheet(memory), as_tables(learned_tables)
    for row in range(len(states)):
        count, n = read_state(states[row], as_tables(tables), sheet), networks[row]
        for place in hidden:
            sheet.vector[place] = 0
        layers = (stacks[0][n], stacks[1][n], stacks[2][n], stacks[3][n])
        score(as_parts(sheet.vector[:]), learned, survey, layers, count, sheet)
        actions[row] = sheet.legal[pick(sheet.logits[:], count, luck[row] if len(luck) else -1.0)]
