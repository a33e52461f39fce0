"""Luck and win chances of logged games, as arrays.

Each function takes the `rules`, the games' last true `states`, and their events as an arena's
logbook holds them: `codes`, games by events, and `lengths`. The games need not be over. `value`
stands in for the shipped network. The arguments are trusted, as an arena's are.
"""

import numpy as np

from batman_env.agents.value.chances import write_win_chances
from batman_env.agents.value.layers import Layers
from batman_env.agents.value.luck import write_luck
from batman_env.agents.value.network import ValueNetwork, shipped_value
from batman_env.engine.knowledge import ALL_SEEING, SPECTATOR
from batman_env.game.rules import Rules

Logged = tuple[np.ndarray, np.ndarray, np.ndarray]


def luck_of_games(
    rules: Rules,
    states: np.ndarray,
    codes: np.ndarray,
    lengths: np.ndarray,
    value: ValueNetwork | None = None,
) -> np.ndarray:
    """Games by seats: how much of the win the dice and the backs gave each seat. Its mean is 0."""
    luck = np.zeros((len(states), 1, rules.num_players))
    write_luck(*_arguments(rules, states, codes, lengths, value), True, luck)
    return luck[:, 0]


def luck_by_event(
    rules: Rules,
    states: np.ndarray,
    codes: np.ndarray,
    lengths: np.ndarray,
    value: ValueNetwork | None = None,
    *,
    with_backs: bool = True,
) -> np.ndarray:
    """Games by events by seats. A decision has no luck, and a back's belongs to its battle."""
    luck = np.zeros((*codes.shape, rules.num_players))
    write_luck(*_arguments(rules, states, codes, lengths, value), with_backs, luck)
    return luck


def win_chances(
    rules: Rules,
    states: np.ndarray,
    codes: np.ndarray,
    lengths: np.ndarray,
    viewer: int | str | None = "hands",
    value: ValueNetwork | None = None,
) -> np.ndarray:
    """Games by events + 1 by seats: each seat's expected share after so many events.

    The `viewer` is a seat, None for a spectator, or "hands" for one who knows every back that any
    seat has seen. What the shares lack of 1 is the chance that nobody wins.
    """
    number = SPECTATOR if viewer is None else ALL_SEEING if viewer == "hands" else int(viewer)
    chances = np.zeros((len(states), codes.shape[1] + 1, rules.num_players))
    write_win_chances(*_arguments(rules, states, codes, lengths, value), number, chances)
    return chances


def as_logged(states: np.ndarray, codes: np.ndarray, lengths: np.ndarray) -> Logged:
    """One layout for all callers, since each other layout would be compiled anew."""
    return (
        np.require(states, requirements=["C", "W"]),
        np.require(codes, np.uint16, ["C", "W"]),
        np.require(lengths, np.int64, ["C", "W"]),
    )


def _arguments(
    rules: Rules,
    states: np.ndarray,
    codes: np.ndarray,
    lengths: np.ndarray,
    value: ValueNetwork | None,
) -> tuple[np.ndarray, Layers, np.ndarray, np.ndarray, np.ndarray]:
    layers = (value or shipped_value()).layers(rules.num_players)
    return (rules.tables, layers, *as_logged(states, codes, lengths))
