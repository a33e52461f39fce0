"""Asking an agent about a decision. It is given the view of the player who decides, and no more."""

from collections.abc import Callable

import numpy as np

from batman_env.agents.base import Agent
from batman_env.agents.planning.master import MasterAgent
from batman_env.agents.protocols import ChanceAgent, ValueAgent, offers
from batman_env.game.game import Game, Position, View
from batman_env.render import words
from batman_env.render.cast import printable
from batman_env.rollout.askers import agent_failed, ask

Reader = Callable[[View], np.ndarray] | None  # gives the beliefs to draw, if any

DECISIONS = ("announce", "move", "free_for_all")


def chances_of(agent: Agent, position: Game | Position, name: str) -> dict[int, float]:
    """Each action's chance, from a network. Any other agent's one choice has chance 1."""
    if not offers(network := agent, ChanceAgent):
        return {ask(agent, position, name): 1.0}
    try:
        chances = np.asarray(network.action_probabilities(position.view(position.to_act)), float)
        legal = position.legal_actions()
        fits = chances.shape == (position.rules.num_actions,) and (chances >= 0).all()
        if not fits or not 0.99 < chances[legal].sum() < 1.01:
            raise ValueError("action_probabilities must share a chance of 1 among legal actions")
    except (Exception, SystemExit) as error:
        raise agent_failed(agent, position, error, name) from error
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


def outlook(agent: Agent, position: Game | Position, action: int, name: str) -> str:
    """What an agent that has values expects of an action, or nothing."""
    if not offers(judge := agent, ValueAgent):
        return ""
    try:
        share = float(judge.action_values(position.view(position.to_act))[action])
    except (Exception, SystemExit) as error:
        raise agent_failed(agent, position, error, name) from error
    return f"It puts your chance to win the game at {words.percent(share)}."


def masters_beliefs() -> Reader:
    """They follow from the view alone, so they may be shown to whoever has that view."""
    return MasterAgent().beliefs


def on_spaces(chances: dict[int, float], spaces: int) -> dict[int, float]:
    """Without YES and NO, which have no place on the board."""
    return {action: chance for action, chance in chances.items() if action < spaces}
