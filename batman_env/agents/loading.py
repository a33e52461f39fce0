"""From a name, a file, a run folder, a class or a mixture of those to agents."""

import importlib
import math
import numbers
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.protocols import Agent, BatchOnlyAgent, BuiltInAgent, takes
from batman_env.agents.scripted import STYLES, ScriptedAgent
from batman_env.errors import InputError, brief, unknown
from batman_env.game.game import View
from batman_env.game.rules import Rules

NAMES = (*STYLES, "search", "champion", "master")
AGENT_FILE = "agent.safetensors"  # in a run folder
AGENT_ZIP = "agent.zip"  # in its place, for a policy class of the user's own
CHAMPION_FILE = Path(__file__).parent / "networks" / "champion.safetensors"
REFERENCE = re.compile(r"[\w.]+:[^\W\d][\w.]*")


def load_agent(
    agent: Any, seed: int | None = None, *, sample: bool = False, trust: bool = False
) -> Agent:
    """An agent, from any of the ways to name one.

    Args:
        agent: a built-in agent's name, such as "greedy"; the path of an agent file, a run folder
            or an SB3 zip; "module:attribute"; an agent; or a class or function that makes one.
        seed: of the agent's own random choices. None draws one.
        sample: a network draws its action, instead of playing the likeliest.
        trust: allows an SB3 zip to be unpickled, which can run any code.
    """
    if not isinstance(agent, str | os.PathLike):
        return as_agent(agent, getattr(agent, "__name__", brief(agent)), seed)
    if isinstance(agent, str):
        if agent in STYLES:
            return ScriptedAgent(agent, seed)
        if agent.partition(":")[0] == "search" and not REFERENCE.fullmatch(agent):
            from batman_env.agents.planning.search import SearchAgent

            return SearchAgent.from_name(agent, seed)
        if agent == "champion":
            return _load_network(CHAMPION_FILE, agent, seed, sample, trust)
        if agent == "master":
            from batman_env.agents.planning.master import MasterAgent

            return MasterAgent(seed=seed)
        if REFERENCE.fullmatch(agent) and not os.path.exists(agent):
            return as_agent(import_attribute(agent), agent, seed)

    path, name = Path(agent), os.fspath(agent)
    if name and os.path.isdir(path):
        for file in (path / AGENT_FILE, path / AGENT_ZIP):
            if file.is_file():
                return _load_network(file, name, seed, sample, trust)
        raise InputError(f"{path}: not a run folder, since it holds no {AGENT_FILE}.")
    if os.path.isfile(path):
        return _load_network(path, name, seed, sample, trust)
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{path}: no such agent file or run folder.")
    raise unknown("agent", name, NAMES)


def load_for(rules: Rules, agent: Any, **options: Any) -> Agent:
    """`load_agent`, and a check that the agent can play these rules."""
    loaded = load_agent(agent, **options)
    if isinstance(loaded, BuiltInAgent):
        loaded.check_rules(rules)
    return loaded


def load_opponents(rules: Rules, opponents: Any, **options: Any) -> list[Agent]:
    """One agent for each other seat, from one for all of them or from a list."""
    seats = rules.num_players - 1
    if isinstance(opponents, str) or not isinstance(opponents, Sequence):
        opponents = [opponents]
    if len(opponents) == 1:
        return [load_for(rules, opponents[0], **options)] * seats
    if len(opponents) != seats:
        raise InputError(
            f"{rules.num_players} players need one opponent for all other seats, or one for each "
            f"of the {seats}, not {len(opponents)}."
        )
    return [load_for(rules, opponent, **options) for opponent in opponents]


def _load_network(path: Path, name: str, seed: int | None, sample: bool, trust: bool) -> Agent:
    from batman_env.agents.networks.files import format_of, load_agent_file
    from batman_env.agents.networks.sb3 import is_zip, load_sb3_zip

    if is_zip(path):
        return load_sb3_zip(path, name, seed, sample=sample, trust=trust)
    if format_of(path) == "batman-planner":
        from batman_env.agents.planning.master import MasterAgent

        return MasterAgent.from_file(path, name, seed)
    return load_agent_file(path, name, seed, sample=sample)


# Users' own agents: `module:attribute`, and classes or functions that make agents.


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


# `opponents=`: one agent, a list with one for each other seat, or a weighted mixture of those.


class Mixture(NamedTuple):
    lineups: list[list[Agent]]  # each fills the other seats, from the learner's left
    chances: np.ndarray | None  # None for opponents that were not given as a mixture

    def draw(self, rng: np.random.Generator, games: int) -> np.ndarray:
        """Each game's lineup. Fixed opponents use up no random draw."""
        if self.chances is None:
            return np.zeros(games, np.int64)
        return rng.choice(len(self.lineups), games, p=self.chances)


def load_mixture(rules: Rules, opponents: Any) -> Mixture:
    if not isinstance(opponents, Mapping):
        return Mixture([load_opponents(rules, opponents)], None)
    for key, weight in opponents.items():
        is_number = isinstance(weight, numbers.Real) and not isinstance(weight, bool)
        if not is_number or not 0 <= weight < math.inf:
            raise InputError(
                f"The weight of the opponent {brief(key)} must be a number of 0 or more, "
                f"not {brief(weight)}."
            )
    weights = np.array(list(opponents.values()), float)
    if not weights.any():
        raise InputError("A mixture of opponents needs at least one weight above 0.")
    weights /= weights.max()  # Their sum cannot overflow now.
    return Mixture([load_opponents(rules, key) for key in opponents], weights / weights.sum())
