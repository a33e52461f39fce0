"""The agents of an evaluation, with the names that they keep in every output."""

import itertools
import os
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from batman_env.agents.base import Agent, BuiltInAgent, name_of
from batman_env.agents.networks.network import NetworkAgent
from batman_env.agents.planning.search import SearchAgent
from batman_env.agents.protocols import StateAgent, form_of, offers
from batman_env.agents.scripted.agent import ScriptedAgent
from batman_env.agents.user import AgentMaker


class Entrant(NamedTuple):
    name: str
    agent: Agent
    sees: str = "own"

    @property
    def is_users_code(self) -> bool:
        return isinstance(self.agent, AgentMaker) or not isinstance(self.agent, BuiltInAgent)

    @property
    def suits_threads(self) -> bool:
        """Other code may not be safe in threads, and Python would run one at a time anyway."""
        if isinstance(self.agent, NetworkAgent):
            return self.agent.network.kind in ("mlp", "spaces")
        compiled = isinstance(self.agent, ScriptedAgent | SearchAgent) or offers(
            self.agent, StateAgent
        )
        return compiled and not self.is_users_code


def named(given: Sequence[Any], agents: Sequence[Agent], *, number_repeats: bool) -> list[Entrant]:
    """`agents` were loaded from `given`. One that was typed keeps that text as its name.

    Different agents never share a name: the second `Policy` object is `Policy #2`. With
    `number_repeats`, so it goes for an agent that was given twice.
    """
    typed = [os.fspath(each) if isinstance(each, str | os.PathLike) else None for each in given]
    names: dict[Hashable, str] = {}
    entrants = {}
    for index in sorted(range(len(given)), key=lambda index: typed[index] is None):
        agent = agents[index]
        name = typed[index] or name_of(agent)
        known_by_name = typed[index] or isinstance(agent, ScriptedAgent)
        key = index if number_repeats else name if known_by_name else id(given[index])
        if key not in names:
            choices = itertools.chain([name], (f"{name} #{n}" for n in itertools.count(2)))
            names[key] = next(each for each in choices if each not in names.values())
        entrants[index] = Entrant(names[key], agent)
    return [entrants[index] for index in range(len(given))]


def facts_about(entrants: Sequence[Entrant]) -> dict[str, Any]:
    """What a reader of a result must know of these agents, as fields of that result."""
    networks = {name: agent for name, agent, _ in entrants if isinstance(agent, NetworkAgent)}
    return {
        "networks": {
            name: "sampled" if agent.sample else "likeliest" for name, agent in networks.items()
        },
        "learned_seeing": {
            name: sees for name, agent, _ in entrants if (sees := form_of(agent).sees) != "own"
        },
        "users_code": {
            each.name: "seeded" if _takes_seed(each.agent) else "unseeded"
            for each in entrants
            if each.is_users_code
        },
    }


def _takes_seed(agent: Agent) -> bool:
    return isinstance(agent, AgentMaker) and agent.takes_seed
