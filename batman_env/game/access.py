"""The insides of a game, for the package's other folders. Nothing here checks its arguments.

These are functions, and not methods, so that users do not find them on a `Game` or a `View`.
"""

from collections.abc import Iterable

import numpy as np

from batman_env.engine.state import STATE
from batman_env.game import records
from batman_env.game.game import Game, Position
from batman_env.game.public import PublicFacts
from batman_env.game.records import Event, History
from batman_env.game.rules import Rules


def memory_of(game: PublicFacts) -> bytearray:
    """The live bytes that compiled code reads: a match, or for a view a state with backs wiped."""
    return game._memory


def state_of(game: PublicFacts) -> np.ndarray:
    """The same bytes as an array of one `STATE`."""
    return np.frombuffer(game._memory, STATE, count=1)


def event_codes(game: PublicFacts) -> list[int]:
    """The events, oldest first, packed as `engine/match.py` describes."""
    return records.to_codes(game._history)


def last_events(game: PublicFacts, count: int) -> list[Event]:
    """The newest `count` events, oldest first, without a walk through all the others."""
    links: list[int] = []
    older = game._history
    while older is not None and len(links) <= count:  # The newest link may be empty.
        packed, older = older
        links.append(packed)
    return records.to_events(records.from_codes(reversed(links)))[-count:]


def make_game(rules: Rules, memory: bytes | bytearray, past: History) -> Game:
    """A game from a copy of a match's bytes. Without its `past` it has no record."""
    return Game._assemble(rules, bytearray(memory), past)


def game_from_codes(rules: Rules, memory: bytes | bytearray, codes: Iterable[int]) -> Game:
    """Like `make_game`, from a row of a logbook."""
    return make_game(rules, memory, records.from_codes(codes))


def catch_up(game: Game, later: Game) -> None:
    """Make `game` stand where `later` does, for those who hold on to it."""
    game._memory[:] = later._memory
    game._history = later._history


def dealt_position(rules: Rules, deal: records.Deal) -> Position:
    """The position before the first event."""
    return Position._from_deal(rules, deal)
