"""Users' own agents: `module:attribute`, and classes or functions that make agents."""

import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

from batman_env.agents.base import Agent, BuiltInAgent
from batman_env.agents.batched import BatchOnlyAgent
from batman_env.agents.protocols import takes
from batman_env.errors import InputError, brief, unknown
from batman_env.game.game import View


class AgentMaker(BuiltInAgent):
    """Stands for a class or function that makes agents, and acts through the one it made last.

    Environments and evaluations take a copy `with_seed` for each game and seat, so each has its own
    agent. A maker with a `seed` parameter is given one.
    """

    draws_when_forced = False  # A batched agent of a user's is never asked there.

    def __init__(self, name: str, make: Callable[..., Any], seed: int | None = None) -> None:
        self._make = make
        self.takes_seed = takes(make, "seed")
        super().__init__(name, seed)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "agent":
            raise AttributeError(name)
        return getattr(self.agent, name)

    def act(self, view: View) -> int:
        return self.agent.act(view)

    def _reseed(self, seed: int | None) -> None:
        super()._reseed(seed)
        try:
            # 32 bits, because some generators take no more.
            made = self._make(seed=self._key % 2**32) if self.takes_seed else self._make()
        except Exception as error:
            raise InputError(f"Making the agent {self.name} raised {error!r}.") from error
        if not can_act(made):
            raise InputError(f"{self.name} made {brief(made)}, which has no act(view) method.")
        self.agent = _with_act(made)


def can_act(thing: object) -> bool:
    methods = (getattr(thing, name, None) for name in ("act", "act_batch"))
    return not isinstance(thing, type) and any(map(callable, methods))


def _with_act(thing: Any) -> Agent:
    return thing if callable(getattr(thing, "act", None)) else BatchOnlyAgent(thing)


def as_agent(thing: Any, name: str, seed: int | None) -> Agent:
    if can_act(thing):
        return _with_act(thing)
    if callable(thing):
        return AgentMaker(name, thing, seed)
    raise InputError(f"{name} is not an agent: it has no act(view) method, and cannot make one.")


def import_attribute(reference: str) -> Any:
    """What `module:attribute` names. The module may lie in the current folder."""
    module_name, _, attribute = reference.partition(":")
    # An installed command does not have the current folder on its path, as `python -m` does.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    try:
        found = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(f"Importing {module_name!r} for {reference} raised {error!r}.") from error
    for name in attribute.split("."):
        if not hasattr(found, name):
            public = [each for each in dir(found) if not each.startswith("_")]
            raise unknown(f"attribute of {module_name}:", name, public)
        found = getattr(found, name)
    return found
