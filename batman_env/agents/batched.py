"""Asking an agent that has `act_batch`: for many games, or for the one game of a view."""

from typing import Any

import numpy as np

from batman_env.agents.base import name_of
from batman_env.agents.protocols import MemoryAgent, form_of, offers, takes
from batman_env.errors import InputError, brief
from batman_env.forms.choices import whole_numbers
from batman_env.game.access import state_of
from batman_env.game.game import View, replay
from batman_env.game.rules import Rules


class BatchOnlyAgent:
    """Gives `act` to an agent that has only `act_batch`."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.name = name_of(agent)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "agent":
            raise AttributeError(name)
        return getattr(self.agent, name)

    def act(self, view: View) -> int:
        return act_by_batch(self.agent, view)


def keywords_for(agent: Any, rules: Rules) -> dict[str, Any]:
    """An `act_batch` with a parameter `rules` is told them, so that it can play any board."""
    return {"rules": rules} if takes(agent.act_batch, "rules") else {}


def ask_batch(
    agent: Any,
    observations: np.ndarray,
    masks: np.ndarray,
    memories: np.ndarray | None,
    **told: Any,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Its actions, which may be illegal, and its new memories if it was given any."""
    if memories is None:
        return whole_numbers(agent.act_batch(observations, masks, **told), len(masks)), None
    shape, answer = memories.shape, agent.act_batch(observations, masks, memories, **told)
    if not isinstance(answer, tuple | list) or len(answer) != 2 or np.shape(answer[1]) != shape:
        raise InputError(
            "An agent with initial_memory() must return its actions and its memories, of shape "
            f"{shape}, not {brief(answer)}."
        )
    return whole_numbers(answer[0], len(masks)), np.asarray(answer[1])


def act_by_batch(agent: Any, view: View) -> int:
    """The game's action. An agent with a memory first goes through its earlier decisions again."""
    legal = view.legal_actions()
    if len(legal) == 1:  # An arena does not ask either.
        return legal[0]
    form, views, memories = form_of(agent), [view], None
    if offers(agent, MemoryAgent):
        views, memories = [*earlier_choices(view), view], np.array([agent.initial_memory()])
    told = keywords_for(agent, view.rules)
    for each in views:
        observation, mask = each.observe(form)
        actions, memories = ask_batch(agent, observation[None], mask[None], memories, **told)
    return view.move_for(form, int(actions[0]))


def earlier_choices(view: View) -> list[View]:
    """This player's views at its past decisions with more than one legal action."""
    # The player knows no less now than it did then, so any deal of the unknown backs will do.
    *past, _now = replay(view.sample_game(0).record())
    choices = []
    for position in past:
        if position.to_act == view.player and len(position.legal_actions()) > 1:
            state_of(position)["sight"] = state_of(view)["sight"]
            choices.append(position.view(view.player))
    return choices
