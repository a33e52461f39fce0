"""Fine-tuning: the weights of a run or of an agent, as the start of a new run."""

from dataclasses import replace
from typing import Any

import numpy as np

from batman_env.agents.loading import load_for
from batman_env.agents.networks.network import Mlp, NetworkAgent
from batman_env.agents.networks.space_scorer import SpaceScorer
from batman_env.agents.protocols import form_of
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_training.settings import Settings
from batman_training.storage.run_folder import RunFolder

SHAPE = (
    "network",
    "width",
    "depth",
    "activation",
    "version",
    "actions",
)  # The start decides these settings.

Weights = dict[str, np.ndarray]


def load_start(settings: Settings, rules: Rules) -> tuple[Settings, Weights]:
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
