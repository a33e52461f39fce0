"""`load_agent`: from a name, a file, a run folder or `module:attribute` to an agent."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from batman_env.agents.base import Agent, BuiltInAgent
from batman_env.agents.scripted.agent import STYLES, ScriptedAgent
from batman_env.agents.user import as_agent, import_attribute
from batman_env.errors import InputError, brief, unknown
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
        seed: of the agent's own luck. None draws one.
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
    from batman_env.agents.networks.agent_file import load_agent_file
    from batman_env.agents.networks.sb3_zip import is_zip, load_sb3_zip
    from batman_env.agents.networks.tensor_file import format_of

    if is_zip(path):
        return load_sb3_zip(path, name, seed, sample=sample, trust=trust)
    if format_of(path) == "batman-planner":
        from batman_env.agents.planning.master import MasterAgent

        return MasterAgent.from_file(path, name, seed)
    return load_agent_file(path, name, seed, sample=sample)
