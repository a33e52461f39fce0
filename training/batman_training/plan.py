"""A run's plan: all that is checked and loaded before the run touches a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from batman_env import files
from batman_env.agents.loading import import_attribute, load_for
from batman_env.agents.networks.mlp import Mlp, NetworkAgent
from batman_env.agents.networks.spaces import SpaceScorer
from batman_env.agents.protocols import form_of, name_of
from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules
from batman_training import storage
from batman_training.settings import Settings
from batman_training.storage import RunFolder

# The settings that the start of a fine-tuning run decides.
SHAPE = ("network", "width", "depth", "activation", "version", "actions")

Weights = dict[str, np.ndarray]


class Parts(NamedTuple):
    """What a run's settings name, loaded: its agents, its policy class and its first weights.

    It travels to other machines, which could not find these things by name.
    """

    agents: Mapping[str, Any]  # by their names in the settings; a mixture counts as one
    policy: type[MaskableActorCriticPolicy] | None = None
    policy_kwargs: Mapping[str, Any] | None = None
    start: Mapping[str, np.ndarray] | None = None  # named as the torch policy has them


class Plan(NamedTuple):
    settings: Settings
    rules: Rules
    folder: RunFolder
    resume: bool
    overwrite: bool
    parts: Parts


def make_plan(
    settings: Settings,
    rules: Rules,
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    given: Parts | None = None,
) -> Plan:
    if resume and overwrite:
        raise InputError("Choose one of --resume and --overwrite.")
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
        settings, weights = _load_start(settings, rules)
        parts = parts._replace(start=weights)

    if resume:
        settings = storage.with_its_own_defaults(settings, folder.read()[0])
    settings = replace(settings, version=settings.form.version)

    if resume:
        storage.check_same_run(folder, settings, rules)
    elif folder.holds_run:
        for name, agent in parts.agents.items():
            for each in (name, *map(name_of, agent if isinstance(agent, dict) else [agent])):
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
            if agents.get(name, agent) is not agent:
                name += f" {len(names) + 1}"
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


def _load_start(settings: Settings, rules: Rules) -> tuple[Settings, Weights]:
    """The settings with the start's shape, and its weights. Only a run has a critic to give."""
    assert settings.start is not None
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
        shape, weights = _actor_of(load_for(rules, settings.start), settings.start)
    if folder.holds_run and (saved := folder.newest_checkpoint()):
        weights = saved.under("policy/") | weights  # The agent may be newer than the checkpoint.
    if not weights:
        raise InputError(f"{settings.start} holds no checkpoint to start from.")
    for name, value in shape.items():
        if getattr(settings, name) not in (value, getattr(Settings, name)):
            raise InputError(f"{settings.start} has {name} = {value}, and that cannot change.")
    return replace(settings, **shape), weights


def _actor_of(agent: object, name: str) -> tuple[dict[str, Any], Weights]:
    network = agent.network if isinstance(agent, NetworkAgent) else None
    if isinstance(network, SpaceScorer):
        shape = {"network": network.kind, "width": len(network.weights["table_in.bias"])}
        return shape, {f"actor.{key}": array for key, array in network.weights.items()}
    if not isinstance(network, Mlp):
        raise InputError(
            f"Training cannot start from {name}: it needs a spaces or mlp network, such as "
            "champion, a run folder or an agent file."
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
    values = (Mlp.kind, *widths, depth, network.activation, form.version, form.actions)
    return dict(zip(SHAPE, values, strict=True)), weights
