"""Playing the compiled styles: for a view, for a batch, or all that is due in an arena."""

from enum import IntEnum

from batman_env.agents.scripted.baselines import choose_greedily, choose_randomly
from batman_env.agents.scripted.detective import choose_by_deduction
from batman_env.engine.actions import count_legal, passing_action
from batman_env.engine.dice import AGENT, draw, scramble
from batman_env.engine.knowledge import look
from batman_env.engine.match import EVENT_BITS, EVENT_WIDTH, Match, play
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.state import Array, Memory, Phase, State, as_state, spare_state
from batman_env.engine.tables import Tables, as_tables

# A decision writes up to three events, and one more decision may come from outside.
LOG_MARGIN = 6


class Style(IntEnum):
    RANDOM = 0
    GREEDY = 1
    DETECTIVE = 2
    ASK_ALWAYS = 3  # Python decides
    ASK_IF_CHOICE = 4  # likewise, unless only one action is legal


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


@compiled
def autoplay(
    matches: Array,
    tables: Memory,
    rows: Array,
    seating: Array,
    styles: Array,
    logs: Array,
    logged: Array,
    waiting_for: Array,
) -> bool:
    """Play on until each game is over or needs Python. False if a log must grow first.

    `waiting_for` gets the seating's entry for the seat to act, or -1 for a game that is over.
    """
    rules = as_tables(tables)
    for i in range(len(rows)):
        row = rows[i]
        match, game = matches[row], matches[row].game
        waiting_for[i] = -1
        while game.phase != Phase.OVER:
            if logs.shape[1] and logged[row] + LOG_MARGIN > logs.shape[1]:
                return False
            agent = seating[row, game.player]
            if styles[agent] < Style.ASK_ALWAYS:
                action = choose_in_match(styles[agent], match, rules)
            elif styles[agent] == Style.ASK_IF_CHOICE and count_legal(game, rules) == 1:
                action = passing_action(game, rules)
            else:
                waiting_for[i] = agent
                break
            log_events(logs, logged, row, play(match, rules, action))
    return True


@compiled
def log_events(logs: Array, logged: Array, row: int, events: int) -> None:
    while events and logs.shape[1]:
        logs[row, logged[row]] = events & EVENT_BITS
        logged[row] += 1
        events >>= EVENT_WIDTH


@compiled
def log_rows(logs: Array, logged: Array, rows: Array, events: Array) -> None:
    for i in range(len(rows)):
        log_events(logs, logged, rows[i], events[i])
