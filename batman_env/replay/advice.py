"""Asking an agent about a decision. It is given the view of the player who decides, and no more."""

from typing import Any

import numpy as np

from batman_env.agents.base import Agent
from batman_env.game.position import Position
from batman_env.game.view import View
from batman_env.render import words
from batman_env.render.cast import printable
from batman_env.rollout.arena import agent_failed

DECISIONS = ("announce", "move", "free_for_all")


def choice_of(agent: Agent, position: Position) -> int:
    """Raises `AgentError` if the agent raises or plays illegally."""
    try:
        action = position._checked_action(agent.act(position.view(position.to_act)))
        if action not in position.legal_actions():
            raise position._illegal(action)
    except Exception as error:
        raise _failed(agent, position, error) from error
    return action


def chances_of(agent: Any, position: Position) -> dict[int, float]:
    """Each action's chance, from a network. Any other agent's one choice has chance 1."""
    if not hasattr(agent, "action_probabilities"):
        return {choice_of(agent, position): 1.0}
    try:
        chances = np.asarray(agent.action_probabilities(position.view(position.to_act)), float)
        legal = position.legal_actions()
        fits = chances.shape == (position.rules.num_actions,) and (chances >= 0).all()
        if not fits or not 0.99 < chances[legal].sum() < 1.01:
            raise ValueError("action_probabilities must share a chance of 1 among legal actions")
    except Exception as error:
        raise _failed(agent, position, error) from error
    return {action: float(chances[action]) for action in legal}


def in_words(view: View, agent: str, chances: dict[int, float]) -> str:
    """Probabilities are decimals, since a percentage would be taken for a chip's odds."""
    best, *others = sorted(chances, key=lambda action: -chances[action])[:3]
    said = f"{printable(agent, 40)} would {words.action_name(view, best)}"
    if chances[best] < 0.995:
        said += f" (probability {chances[best]:.2f})"
    for action in others:
        if view.phase == "move" and chances[action] >= 0.05:
            said += f", or to {action} ({chances[action]:.2f})"
    return f"{said}."


def on_spaces(chances: dict[int, float], spaces: int) -> dict[int, float]:
    """Without YES and NO, which have no place on the board."""
    return {action: chance for action, chance in chances.items() if action < spaces}


def _failed(agent: Agent, position: Any, error: Exception) -> Exception:
    return agent_failed(agent, position, error)  # It reads only what a game has from a position.
