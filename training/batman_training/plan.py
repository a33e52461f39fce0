"""A run's plan: all that is checked and loaded before the run touches a file."""

import json
import re
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.save_util import data_to_json

from batman_env import files
from batman_env.agents.loading import import_attribute, load_for
from batman_env.agents.networks.mlp import Mlp, NetworkAgent
from batman_env.agents.networks.spaces import SpaceScorer
from batman_env.agents.planning.coverage import coverage_of
from batman_env.agents.planning.master import MasterAgent
from batman_env.agents.protocols import form_of, name_of
from batman_env.checks import flag
from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules
from batman_training import storage
from batman_training.settings import Settings
from batman_training.storage import RunFolder

# The settings that the start of a fine-tuning run decides.
SHAPE = ("network", "width", "second_width", "depth", "activation", "version", "actions")
# The network, policy, reward and shaping of a run whose reward is luck-free unasked.
USUAL_PAY = ("tells", None, "win", Settings.shaping)

Weights = dict[str, np.ndarray]


class Parts(NamedTuple):
    """What a run's settings name, loaded: its agents, its policy class and its first weights.

    It travels to other machines, which could not find these things by name.
    """

    agents: Mapping[str, Any]  # by their names in the settings; a mixture counts as one
    policy: type[MaskableActorCriticPolicy] | None = None
    policy_kwargs: Mapping[str, Any] | None = None
    start: Mapping[str, np.ndarray] | None = None  # named as the learner's checkpoints have them
    trust: bool = False  # whether an SB3 zip that the settings name may be unpickled


class Plan(NamedTuple):
    settings: Settings
    rules: Rules
    folder: RunFolder
    resume: bool
    overwrite: bool
    parts: Parts


def check_intent(resume: object, overwrite: object) -> None:
    if flag("resume", resume) + flag("overwrite", overwrite) == 2:
        raise InputError("Choose one of --resume and --overwrite.")


def make_plan(
    settings: Settings,
    rules: Rules,
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    given: Parts | None = None,
) -> Plan:
    check_intent(resume, overwrite)
    settings = replace(settings, players=settings.players or (rules.num_players,))
    rules = rules.replace(num_players=settings.players[0])
    if not resume:
        folder.check_free(overwrite)
    parts = load_parts(settings, rules, given)

    has_begun = resume and storage.checkpoint_to_resume(folder) is not None
    if settings.start and has_begun:  # The start is not needed now, and may be gone.
        stored = folder.read()[0]
        settings = replace(settings, **{name: getattr(stored, name) for name in SHAPE})
    elif settings.start:
        settings, weights = _load_start(settings, rules, parts.trust)
        parts = parts._replace(start=weights)
    if settings.policy and (has_begun or settings.start):
        source = folder if has_begun else RunFolder(settings.start or "")
        parts = _with_policy_kwargs_of(source, parts)

    if resume:
        settings = storage.with_its_own_defaults(settings, folder.read()[0])
    if settings.learner == "ppo":
        settings = with_reward_chosen(replace(settings, version=settings.form.version), rules)

    if resume:
        storage.check_same_run(folder, settings, rules)
    elif folder.holds_run:
        for name, agent in parts.agents.items():
            for each in (name, *map(name_of, _members(agent))):
                folder.check_spares(each)
        if settings.policy and folder.model.exists() and not folder.read()[0].policy:
            raise InputError(
                f"{folder.model} is not the old run's. Move it, or choose another --out."
            )
    files.check_writable(folder.description)
    return Plan(settings, rules, folder, resume, overwrite, parts)


def load_parts(settings: Settings, rules: Rules, given: Parts | None = None) -> Parts:
    """Load the agents and the policy class that are not `given` already."""
    given = given or Parts({})
    names = () if settings.plays_itself else settings.opponents
    if settings.has_league or settings.learner == "onlooker":
        names = settings.baselines
    agents = {
        name: _load(given.agents.get(name, name), name in given.agents, rules, given.trust)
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
            if agents.get(name, agent) is not agent:
                name += f" {len(names) + 1}"
            agents[name] = agent
        names.append(name)
    return replace(settings, opponents=tuple(names)), agents


def with_policy(settings: Settings, policy: Any) -> Settings:
    _checked_policy(policy)
    return replace(settings, policy=f"{policy.__module__}:{policy.__qualname__}")


def with_reward_chosen(settings: Settings, rules: Rules) -> Settings:
    """Decide `luck_free`. Under rules that the value does not know, it would be a poor guide."""
    if settings.learner != "ppo" or settings.luck_free is not None:
        return settings
    is_usual = (settings.network, settings.policy, settings.reward, settings.shaping) == USUAL_PAY
    tables = (rules.replace(num_players=players) for players in settings.players)
    return replace(
        settings, luck_free=is_usual and not any(coverage_of(each).unknown for each in tables)
    )


def _describe(agent: Any) -> str:
    if isinstance(agent, Mapping):
        return ", ".join(f"{_describe(each)} {weight}" for each, weight in agent.items())
    if isinstance(agent, tuple):
        return f"({', '.join(map(_describe, agent))})"
    return agent if isinstance(agent, str) else getattr(agent, "__name__", name_of(agent))


def _load(agent: Any, is_given: bool, rules: Rules, trust: bool) -> Any:
    if not is_given and agent.startswith("<"):
        raise InputError(
            f"The opponent {agent} was given in Python. To resume, call train() with it again."
        )
    if isinstance(agent, Mapping):
        return {_load(each, True, rules, trust): weight for each, weight in agent.items()}
    if isinstance(agent, tuple):  # In a mixture, one agent for each other seat.
        return tuple(load_for(rules, each, trust=trust) for each in agent)
    return load_for(rules, agent, trust=trust)


def _members(agent: Any) -> list[Any]:
    """The agents in a mixture, or else the agent itself."""
    if isinstance(agent, dict | tuple):
        return [member for each in agent for member in _members(each)]
    return [agent]


def _with_policy_kwargs_of(folder: RunFolder, parts: Parts) -> Parts:
    """The weights of a policy class are right only in the network that they were trained in."""
    try:
        with zipfile.ZipFile(folder.model) as archive:  # Its JSON describes what it has pickled.
            stored = dict(json.loads(archive.read("data"))["policy_kwargs"])
    except (OSError, LookupError, TypeError, ValueError, zipfile.BadZipFile):
        warnings.warn(
            f"{folder.model} cannot be read, so policy_kwargs are not checked.", stacklevel=1
        )
        return parts
    if parts.policy_kwargs is None and ":serialized:" not in stored:
        return parts._replace(policy_kwargs=stored)
    given = json.loads(data_to_json({"given": dict(parts.policy_kwargs or {})}))["given"]
    old, new = (
        re.sub(r" at 0x\w+", "", str({key: each[key] for key in sorted(each) if key[0] != ":"}))
        for each in (stored, given)
    )
    if old != new:
        raise InputError(
            f"{folder.path} was trained with policy_kwargs={old}, not {new}. "
            "To go on from it, call train() in Python with the same policy_kwargs."
        )
    return parts


def _checked_policy(policy: Any) -> type[MaskableActorCriticPolicy]:
    if not (isinstance(policy, type) and issubclass(policy, MaskableActorCriticPolicy)):
        raise InputError(
            "policy must be a subclass of sb3-contrib's MaskableActorCriticPolicy, "
            f"not {brief(policy)}."
        )
    return policy


def _load_start(settings: Settings, rules: Rules, trust: bool) -> tuple[Settings, Weights]:
    """The settings with the start's shape, and its weights. Only a run has a critic to give."""
    assert settings.start is not None
    if settings.learner == "value":
        return _planner_of(settings, rules)
    folder = RunFolder(settings.start)
    its_policy = folder.read()[0].policy if folder.model.exists() and folder.holds_run else None
    if its_policy != settings.policy:
        wanted = f"the policy {its_policy}" if its_policy else "no policy class of your own"
        raise InputError(f"To start from {settings.start}, give {wanted}, as it was trained.")
    shape: dict[str, Any]
    weights: Weights = {}
    if its_policy:
        form = folder.read()[0].form
        shape = {"version": form.version, "actions": form.actions}
    else:
        shape, weights = _actor_of(load_for(rules, settings.start, trust=trust), settings.start)
    if folder.holds_run and (saved := folder.newest_checkpoint()):
        weights = saved.under("policy/") | weights  # The agent may be newer than the checkpoint.
    if not weights:
        raise InputError(f"{settings.start} holds no checkpoint to start from.")
    if (settings.network, shape.get("network")) == ("tells", "spaces"):
        del shape["network"]  # It gains the features that it lacks.
    return _with_shape(settings, shape), weights


def _with_shape(settings: Settings, shape: dict[str, Any]) -> Settings:
    usual = Settings(learner=settings.learner, start=settings.start)
    for name, value in shape.items():
        if getattr(settings, name) not in (value, getattr(usual, name), getattr(Settings(), name)):
            raise InputError(f"{settings.start} has {name} = {value}, and that cannot change.")
    return replace(settings, **shape)


def _planner_of(settings: Settings, rules: Rules) -> tuple[Settings, Weights]:
    agent = load_for(rules, settings.start)
    if not isinstance(agent, MasterAgent):
        raise InputError(
            f'The learner "value" cannot start from {settings.start}: it needs master, or a run '
            "of that learner."
        )
    weights = storage.tensors_of(agent.planner)
    first, second = (len(weights[f"2.{layer}.bias"]) for layer in ("first", "second"))
    return _with_shape(settings, {"width": first, "second_width": second}), weights


def _actor_of(agent: object, name: str) -> tuple[dict[str, Any], Weights]:
    network = agent.network if isinstance(agent, NetworkAgent) else None
    if isinstance(network, SpaceScorer):
        shape = {"network": network.kind, "width": len(network.weights["table_in.bias"])}
        return shape, {f"actor.{key}": array for key, array in network.weights.items()}
    if not isinstance(network, Mlp):
        raise InputError(
            f"Training cannot start from {name}: it needs a policy network, such as "
            "champion, a run folder or an agent file."
            + (" For this one, give --learner value." if isinstance(agent, MasterAgent) else "")
        )
    depth = len(network.weights) // 2 - 1
    widths = {len(network.weights[f"layers.{index}.bias"]) for index in range(depth)}
    if len(widths) != 1:
        raise InputError(f"Training cannot start from {name}: it needs hidden layers of one width.")
    layers = [f"mlp_extractor.policy_net.{2 * index}" for index in range(depth)] + ["action_net"]
    weights = {
        f"{layer}.{part}": network.weights[f"layers.{index}.{part}"]
        for index, layer in enumerate(layers)
        for part in ("weight", "bias")
    }
    form = form_of(agent)
    shape = {
        "network": Mlp.kind,
        "width": min(widths),
        "depth": depth,
        "activation": network.activation,
    }
    return shape | {"version": form.version, "actions": form.actions}, weights
