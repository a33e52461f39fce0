"""The unit of work: a fixed run of game numbers, all played to their end.

Chunks depend on the agents and the number of games, never on who plays them. That is why a seed
gives the same result on one core and on a cluster.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.base import Agent
from batman_env.agents.planning.search import SearchAgent
from batman_env.agents.scripted.agent import ScriptedAgent
from batman_env.engine import match
from batman_env.engine.state import MAX_PLAYERS, Outcome
from batman_env.evaluation.intervals import UNITS_A_WIN
from batman_env.game.game import Game
from batman_env.game.history import from_codes
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.rollout.arena import Arena

GAME = np.dtype(
    [
        ("number", np.int64),
        ("seat", np.int8),  # of the agent under test
        ("first_player", np.int8),
        ("outcome", np.int8),
        ("captor", np.int8),
        ("turns", np.int32),  # the last one too, if the game ended in it
        ("decisions", np.int64),
        ("points", np.int8, (MAX_PLAYERS,)),
        # Each seat's share of the win, in `UNITS_A_WIN`. The title keeps its released name working.
        (("twelfths", "win_units"), np.int8, (MAX_PLAYERS,)),
    ]
)

SIMULATIONS_A_CHUNK = 4000  # games times the budget of a decision

# The agent under test and then the others from its left, as indices into `Setup.agents`.
Lineup = tuple[int, ...]


class Setup(NamedTuple):
    """What all the chunks of a job share."""

    rules: Rules
    agents: Sequence[Agent]
    count_moves: bool = False
    records: int = 0  # games with a lower number keep their history


class Chunk(NamedTuple):
    lineups: tuple[Lineup, ...]  # each plays the same deals and dice
    seed: int
    numbers: range


class Played(NamedTuple):
    """One lineup's games of one chunk."""

    games: np.ndarray  # of GAME
    moves: np.ndarray  # by space: how many of the agent's moves ended there, if they were counted
    histories: list[tuple[bytes, np.ndarray]]  # packed, because a record is 100 times the size

    def records(self, rules: Rules) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, (memory, codes) in zip(self.games["number"], self.histories, strict=False):
            game = Game._assemble(rules, bytearray(memory), from_codes(codes.tolist()))
            yield int(number), game.record()


def split(setup: Setup, lineups: tuple[Lineup, ...], seed: int, numbers: range) -> Iterator[Chunk]:
    size = min(_games_a_chunk(setup.agents[index]) for lineup in lineups for index in lineup)
    for start in range(0, len(numbers), size):
        yield Chunk(lineups, seed, numbers[start : start + size])


def play_chunk(setup: Setup, chunk: Chunk) -> list[Played]:
    return [_play(setup, lineup, chunk) for lineup in chunk.lineups]


def own(games: np.ndarray, field: str) -> np.ndarray:
    """The points or the share of the win of the agent under test."""
    return games[field][np.arange(len(games)), games["seat"]]


def _games_a_chunk(agent: Agent) -> int:
    """Enough to hide the cost of handing out a chunk, and few enough to take under a second."""
    if isinstance(agent, ScriptedAgent):
        return 4096
    if isinstance(agent, SearchAgent):
        return min(max(SIMULATIONS_A_CHUNK // agent.simulations, 1), 32)
    return 1024 if hasattr(agent, "act_batch") else 32


def _play(setup: Setup, lineup: Lineup, chunk: Chunk) -> Played:
    players, first_number = setup.rules.num_players, chunk.numbers.start
    numbers = np.arange(first_number, chunk.numbers.stop, dtype=np.int64)
    rows = numbers - first_number
    recorded = rows[numbers < setup.records].tolist()
    agents = [setup.agents[index] for index in lineup]
    arena = Arena(len(rows), setup.rules, agents, chunk.seed, setup.count_moves or bool(recorded))
    arena.reseed(chunk.seed, derive_seed(chunk.seed, "chunk", first_number))

    # Every players² games hold each seat with each first player once.
    seats, first_players = numbers % players, numbers // players % players
    arena.deal(rows, numbers, (np.arange(players) - seats[:, None]) % players, first_players)
    arena.advance(rows)

    log = arena.logbook
    return Played(
        _read_games(arena, seats),
        _count_moves(arena, seats) if setup.count_moves else np.zeros(0, np.int64),
        [
            (bytes(arena._memory_of(row)), log.codes[row, : log.lengths[row]].copy())
            for row in recorded
        ],
    )


def _read_games(arena: Arena, seats: np.ndarray) -> np.ndarray:
    games, states = np.zeros(arena.size, GAME), arena.states
    games["number"], games["seat"], games["decisions"] = arena.numbers, seats, arena.decisions
    for field in ("first_player", "outcome", "captor"):
        games[field] = states[field]
    games["turns"] = states["turns"] + (games["outcome"] != Outcome.TURN_LIMIT)
    for seat in range(arena.rules.num_players):
        games["points"][:, seat] = arena.earned(seat, pay_points=True)
        games["win_units"][:, seat] = np.rint(arena.earned(seat) * UNITS_A_WIN)
    return games


def _count_moves(arena: Arena, seats: np.ndarray) -> np.ndarray:
    codes = arena.logbook.codes
    own_action = (match.ACTION_EVENT | seats << match.PLAYER_SHIFT).astype(codes.dtype)
    actions = codes & match.VALUE_BITS
    counts = np.bincount(actions[codes - actions == own_action[:, None]], minlength=arena.rules.yes)
    return counts[: arena.rules.board.spaces]  # YES and NO are not moves.
