"""The arena's compiled side: dealing, and playing on until Python must decide."""

from enum import IntEnum
from typing import NamedTuple

from batman_env.agents.scripted.styles import Style, choose_as_player
from batman_env.engine.actions import count_legal, passing_action
from batman_env.engine.dice import AGENT, draw, scramble
from batman_env.engine.knowledge import look
from batman_env.engine.match import EVENT_BITS, EVENT_WIDTH, Match, deal, play, roll_due_dice
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.scoring import earned
from batman_env.engine.state import Array, Memory, Phase
from batman_env.engine.tables import as_tables

LOG_MARGIN = 3  # the most events that one decision leads to
DECISIONS_A_CALL = 1 << 20  # Then Python gets a turn, and can see Ctrl-C.
NO_MOVE = -1
NO_AGENT = -1
PAUSED, LOG_IS_FULL = -1, -2


class Manner(IntEnum):
    """How a seat that is not scripted is played. The numbers follow those of `Style`."""

    ASK_ALWAYS = len(Style)
    ASK_IF_CHOICE = ASK_ALWAYS + 1  # A decision with one legal action is played for it.
    CALLER = ASK_ALWAYS + 2  # likewise, but the game then waits for the arena's caller


class Seats(NamedTuple):
    seating: Array  # by game and seat: an agent's index
    manners: Array  # by agent: a `Style` or a `Manner`
    keys: Array  # by agent: a scripted one's own luck, or 0 for the game's


@compiled
def deal_rows(
    matches: Array,
    tables: Memory,
    seed_key: int,
    rows: Array,
    numbers: Array,
    first_players: Array,
    codes: Array,
    lengths: Array,
) -> None:
    for i, row in enumerate(rows):
        events = deal(matches[row], as_tables(tables), seed_key, numbers[row], first_players[i])
        log_events(codes, lengths, row, events)


@compiled
def resume_rows(
    matches: Array,
    tables: Memory,
    seed_key: int,
    rows: Array,
    numbers: Array,
    codes: Array,
    lengths: Array,
) -> None:
    """Give games in progress the dice of their numbers."""
    for row in rows:
        matches[row].dice.key = scramble(seed_key, numbers[row])
        log_events(codes, lengths, row, roll_due_dice(matches[row], as_tables(tables)))


@compiled
def autoplay(
    matches: Array,
    tables: Memory,
    seats: Seats,
    codes: Array,
    lengths: Array,
    rows: Array,
    moves: Array,
    waiting_for: Array,
) -> int:
    """Play each game's move, and on until it is over or needs Python. Used moves are cleared.

    `waiting_for` gets the agent that Python must ask, or NO_AGENT. Returns the number of games that
    wait for one, or else PAUSED or LOG_IS_FULL to be called again.
    """
    rules, waiting, budget = as_tables(tables), 0, DECISIONS_A_CALL
    for i, row in enumerate(rows):
        match, game = matches[row], matches[row].game
        waiting_for[i] = NO_AGENT
        while game.phase != Phase.OVER:
            if codes.shape[1] and lengths[row] + LOG_MARGIN > codes.shape[1]:
                return LOG_IS_FULL
            if budget == 0:
                return PAUSED
            agent = seats.seating[row, game.player]
            manner = seats.manners[agent]
            if moves[i] != NO_MOVE:
                action, moves[i] = moves[i], NO_MOVE
            elif manner < Manner.ASK_ALWAYS:
                action = choose_as_player(manner, game, rules, luck_of(match, seats.keys[agent]))
            elif manner != Manner.ASK_ALWAYS and count_legal(game, rules) == 1:
                action = passing_action(game, rules)
            else:
                if manner != Manner.CALLER:
                    waiting_for[i] = agent
                    waiting += 1
                break
            log_events(codes, lengths, row, play(match, rules, action))
            budget -= 1
    return waiting


@compiled
def luck_of(match: Match, own_key: int) -> int:
    stream = AGENT + match.game.player
    luck = draw(match.dice, stream)
    return scramble(own_key, match.dice.drawn[stream]) if own_key else luck


@compiled
def log_events(codes: Array, lengths: Array, row: int, events: int) -> None:
    while events and codes.shape[1]:
        codes[row, lengths[row]] = events & EVENT_BITS
        lengths[row] += 1
        events >>= EVENT_WIDTH


@compiled
def look_at_rows(matches: Array, rows: Array, seen: Array) -> None:
    """Each game as its player to act knows it."""
    for i, row in enumerate(rows):
        look(matches[row].game, matches[row].game.player, seen[i])


@compiled
def earnings(matches: Array, tables: Memory, seats: Array, pay_points: bool, out: Array) -> None:
    for row in range(len(matches)):
        out[row] = earned(matches[row].game, as_tables(tables), seats[row], pay_points)
