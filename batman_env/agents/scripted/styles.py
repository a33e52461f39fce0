"""Playing the compiled styles: for a view, for a batch, or in a match."""

from enum import IntEnum

from batman_env.agents.scripted.baselines import choose_greedily, choose_randomly
from batman_env.agents.scripted.detective import choose_by_deduction
from batman_env.engine.dice import AGENT, draw, scramble
from batman_env.engine.knowledge import look
from batman_env.engine.match import Match
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.state import Array, Memory, State, as_state, spare_state
from batman_env.engine.tables import Tables, as_tables


class Style(IntEnum):
    RANDOM = 0
    GREEDY = 1
    DETECTIVE = 2


@compiled
def choose(style: int, seen: State, rules: Tables, luck: int) -> int:
    if style == Style.RANDOM:
        return choose_randomly(seen, rules, luck)
    if style == Style.GREEDY:
        return choose_greedily(seen, rules, luck)
    return choose_by_deduction(seen, rules, luck)


@compiled
def choose_for_view(style: int, memory: Memory, tables: Memory, key: int, count: int) -> int:
    return choose(style, as_state(memory), as_tables(tables), scramble(key, count))


@compiled
def choose_as_player(style: int, game: State, rules: Tables, luck: int) -> int:
    """`game` is the true one, so the style gets only what the player to act knows of it."""
    seen = spare_state()
    look(game, game.player, seen)
    return choose(style, seen, rules, luck)


@compiled
def choose_for_batch(style: int, matches: Array, tables: Memory, key: int, actions: Array) -> None:
    rules = as_tables(tables)
    for row in range(len(matches)):
        actions[row] = choose_as_player(style, matches[row].game, rules, scramble(key, row))


@compiled
def choose_in_match(style: int, match: Match, rules: Tables) -> int:
    return choose_as_player(style, match.game, rules, draw(match.dice, AGENT + match.game.player))
