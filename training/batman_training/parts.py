"""What a run's settings name, loaded: its agents, its policy class and its first weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from batman_env.agents.base import name_of
from batman_env.agents.loading import load_for
from batman_env.agents.user import import_attribute
from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules
from batman_training.settings import Settings


class Parts(NamedTuple):
    """It travels to other machines, which could not find these things by name."""

    agents: Mapping[str, Any]  # by their names in the settings; a mixture counts as one
    policy: type[MaskableActorCriticPolicy] | None = None
    policy_kwargs: Mapping[str, Any] | None = None
    start: Mapping[str, np.ndarray] | None = None  # named as the torch policy has them


def load_parts(settings: Settings, rules: Rules, given: Parts | None = None) -> Parts:
    """Load what is not `given` already. The start is `starts.py`'s to load."""
    given = given or Parts({})
    names = settings.baselines if settings.has_league else settings.opponents
    agents = {
        name: _load(given.agents.get(name, name), name in given.agents, rules)
        for name in dict.fromkeys(names + settings.yardsticks)
    }
    policy = given.policy or (settings.policy and import_attribute(settings.policy))
    return given._replace(agents=agents, policy=_checked_policy(policy) if policy else None)


def with_opponents(settings: Settings, opponents: Any) -> tuple[Settings, dict[str, Any]]:
    """Give live opponents names in the settings. Angle brackets say that no name can load them."""
    is_list = isinstance(opponents, Sequence) and not isinstance(opponents, str)
    names: list[str] = []
    agents: dict[str, Any] = {}
    for agent in opponents if is_list else [opponents]:
        name = agent if isinstance(agent, str) else f"<{_describe(agent)}>"
        if not isinstance(agent, str):
            name += f" {len(names) + 1}" * (agents.get(name, agent) is not agent)
            agents[name] = agent
        names.append(name)
    return replace(settings, opponents=tuple(names)), agents


def with_policy(settings: Settings, policy: Any) -> Settings:
    _checked_policy(policy)
    return replace(settings, policy=f"{policy.__module__}:{policy.__qualname__}")


def _describe(agent: Any) -> str:
    if isinstance(agent, Mapping):
        return ", ".join(f"{_describe(each)} {weight}" for each, weight in agent.items())
    return agent if isinstance(agent, str) else getattr(agent, "__name__", name_of(agent))


def _load(agent: Any, is_given: bool, rules: Rules) -> Any:
    if not is_given and agent.startswith("<"):
        raise InputError(
            f"The opponent {agent} was given in Python. To resume, call train() with it again."
        )
    if isinstance(agent, Mapping):
        return {load_for(rules, each): weight for each, weight in agent.items()}
    return load_for(rules, agent)


def _checked_policy(policy: Any) -> type[MaskableActorCriticPolicy]:
    if not (isinstance(policy, type) and issubclass(policy, MaskableActorCriticPolicy)):
        raise InputError(
            "policy must be a subclass of sb3-contrib's MaskableActorCriticPolicy, "
            f"not {brief(policy)}."
        )
    return policy
