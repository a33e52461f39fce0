"""The tables that a value learns from: many boards and options, and agents drawn for each seat."""

import functools
from collections.abc import Sequence

import numpy as np

from batman_env.agents.base import Agent, name_of
from batman_env.agents.loading import load_agent
from batman_env.game.board import Board
from batman_env.game.rules import Rules
from batman_env.rollout.arena import Arena

BOARD_SEEDS = range(1000, 1400)  # Lower seeds are kept for measuring.
MAX_TURNS = 300  # It keeps a stalling learner cheap, and shows the network a turn limit.
BATTLE_DICE = (
    (4, 1, 1),
    (4, 1, 1),
    (2, 3, 1),
    (3, 1, 2),
    (4, 2, 0),
    (5, 0, 1),
    (2, 2, 2),
    (3, 3, 0),
)


def draw_rules(rng: np.random.Generator, players: int, default_share: float) -> Rules:
    """The default rules, or else a generated board and options that each differ now and then."""
    if rng.random() < default_share:
        return Rules(players, max_turns=MAX_TURNS)
    changes = {
        "board": (0.75, lambda: _board(int(rng.choice(BOARD_SEEDS)))),
        "battle_die": (0.3, lambda: BATTLE_DICE[rng.integers(len(BATTLE_DICE))]),
        "emblems_needed": (0.2, lambda: rng.integers(0, 11 // players + 2)),
        "explosions": (0.2, lambda: rng.integers(2, 13)),
        "climb_up": (0.12, lambda: False),
        "free_for_all": (0.2, lambda: "race"),
        "max_turns": (0.05, lambda: rng.integers(20, 100)),
    }
    options = {name: draw() for name, (chance, draw) in changes.items() if rng.random() < chance}
    return Rules(players, max_turns=MAX_TURNS).replace(**options)


def fit_for(rules: Rules, agents: Sequence[Agent]) -> list[Agent]:
    """Off the default rules, `detective` sits in for a network that learned only those."""
    if rules == Rules(rules.num_players, max_turns=MAX_TURNS):
        return list(agents)
    return [load_agent("detective") if name_of(agent) == "champion" else agent for agent in agents]


def play_table(
    rules: Rules,
    agents: Sequence[Agent],
    seating: np.ndarray,
    rng: np.random.Generator,
    names: Sequence[str] | None = None,
) -> Arena:
    """Play a game for each row of `seating`, which holds indices into `agents`."""
    arena = Arena(
        len(seating), rules, agents, int(rng.integers(2**62)), keep_history=True, names=names
    )
    rows = np.arange(len(seating))
    arena.deal(rows, rows, seating)
    arena.advance(rows)
    return arena


@functools.cache
def _board(seed: int) -> Board:
    return Board.generate(seed)
