"""The arena's compiled side: dealing, playing on until Python must decide, and the log of events."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.scripted import Style, choose_as_player
from batman_env.engine.actions import count_legal, passing_action
from batman_env.engine.dice import AGENT, draw, scramble
from batman_env.engine.knowledge import look
from batman_env.engine.match import EVENT_BITS, EVENT_WIDTH, Match, deal, play, roll_due_dice
from batman_env.engine.scoring import earned
from batman_env.engine.state import Phase
from batman_env.engine.tables import as_tables
from batman_env.game.records import History, from_codes
from batman_env.jit.compiling import compiled
from batman_env.jit.intrinsics import Array, Memory

# The arena's compiled side: dealing, and playing on until Python must decide.

LOG_MARGIN = 3  # the most events that one decision leads to
DECISIONS_A_CALL = 1 << 20  # Then Python gets a turn, and can see Ctrl-C.
NO_MOVE = -1
NO_AGENT = -1
PAUSED, LOG_IS_FULL = -1, -2


class ControlMode(IntEnum):
    """How a seat that is not scripted is played. The numbers follow those of `Style`."""

    ASK_ALWAYS = len(Style)
    ASK_IF_CHOICE = ASK_ALWAYS + 1  # A decision with one legal action is played for it.
    CALLER = ASK_ALWAYS + 2  # likewise, but the game then waits for the arena's caller


class Seats(NamedTuple):
    seating: Array  # by game and seat: an agent's index
    modes: Array  # by agent: a `Style` or a `Manner`
    keys: Array  # by agent: a scripted one's own luck, or 0 for the game's


@compiled
def deal_rows(
    matches: Array,
    table_bytes: Memory,
    seed_key: int,
    rows: Array,
    numbers: Array,
    first_players: Array,
    codes: Array,
    lengths: Array,
) -> None:
    for i, row in enumerate(rows):
        events = deal(
            matches[row], as_tables(table_bytes), seed_key, numbers[row], first_players[i]
        )
        log_events(codes, lengths, row, events)


@compiled
def resume_rows(
    matches: Array,
    table_bytes: Memory,
    seed_key: int,
    rows: Array,
    numbers: Array,
    codes: Array,
    lengths: Array,
) -> None:
    """Give games in progress the dice of their numbers."""
    for row in rows:
        matches[row].dice.key = scramble(seed_key, numbers[row])
        log_events(codes, lengths, row, roll_due_dice(matches[row], as_tables(table_bytes)))


@compiled
def autoplay(
    matches: Array,
    table_bytes: Memory,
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
    tables, waiting, budget = as_tables(table_bytes), 0, DECISIONS_A_CALL
    for i, row in enumerate(rows):
        match, state = matches[row], matches[row].state
        waiting_for[i] = NO_AGENT
        while state.phase != Phase.OVER:
            if codes.shape[1] and lengths[row] + LOG_MARGIN > codes.shape[1]:
                return LOG_IS_FULL
            if budget == 0:
                return PAUSED
            agent = seats.seating[row, state.player]
            mode = seats.modes[agent]
            if moves[i] != NO_MOVE:
                action, moves[i] = moves[i], NO_MOVE
            elif mode < ControlMode.ASK_ALWAYS:
                action = choose_as_player(
                    mode, state, tables, random_bits_for(match, seats.keys[agent])
                )
            elif mode != ControlMode.ASK_ALWAYS and count_legal(state, tables) == 1:
                action = passing_action(state, tables)
            else:
                if mode != ControlMode.CALLER:
                    waiting_for[i] = agent
                    waiting += 1
                break
            log_events(codes, lengths, row, play(match, tables, action))
            budget -= 1
    return waiting


@compiled
def random_bits_for(match: Match, own_key: int) -> int:
    stream = AGENT + match.state.player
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
        look(matches[row].state, matches[row].state.player, seen[i])


@compiled
def earnings(
    matches: Array, table_bytes: Memory, seats: Array, pay_points: bool, out: Array
) -> None:
    for row in range(len(matches)):
        out[row] = earned(matches[row].state, as_tables(table_bytes), seats[row], pay_points)


# The events of an arena's games, in an array that compiled code writes.

FIRST_WIDTH = 256


class Logbook:
    """Row `i` of `codes` has `lengths[i]` events, packed as `engine/match.py` describes.

    Until it is told to `keep` events it has no columns, and nothing is written to it.
    """

    def __init__(self, games: int) -> None:
        self.kept = False
        self.codes = np.zeros((games, 0), np.uint16)
        self.lengths = np.zeros(games, np.int64)
        self._whole = np.zeros(games, np.bool_)  # the games that began while it was kept
        self._read: dict[int, tuple[int, History]] = {}  # how far each row has been made a history

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_read": {}}  # Long chains are too deep to pickle.

    def keep(self) -> None:
        if not self.kept:
            self.kept, self.codes = True, np.zeros((len(self.codes), FIRST_WIDTH), np.uint16)

    def grow(self) -> None:
        self.codes = np.concatenate([self.codes, np.zeros_like(self.codes)], axis=1)

    def clear(self, rows: np.ndarray) -> None:
        self.lengths[rows] = 0
        self._whole[rows] = self.kept
        if self._read:
            for row in rows.tolist():
                self._read.pop(row, None)

    def fill(self, rows: np.ndarray, codes: list[int]) -> None:
        self.clear(rows)
        if self.kept:
            while self.codes.shape[1] < len(codes) + LOG_MARGIN:
                self.grow()
            self.codes[rows, : len(codes)] = codes
            self.lengths[rows] = len(codes)

    def is_whole(self, row: int) -> bool:
        return bool(self._whole[row])

    def history(self, row: int) -> History:
        """None unless the row is whole."""
        if not self._whole[row]:
            return None
        done, history = self._read.get(row, (0, (0, None)))
        length = int(self.lengths[row])
        history = from_codes(self.codes[row, done:length].tolist(), history)
        self._read[row] = length, history
        return history
