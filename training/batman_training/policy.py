"""From settings to a torch policy, and from that to a network that plays."""

from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from batman_env.agents.networks.network import Mlp, Network
from batman_env.agents.networks.space_scorer import SpaceScorer
from batman_env.game.rules import Rules
from batman_training.spaces.buffer import FeatureBuffer
from batman_training.spaces.policy import SpacePolicy
from batman_training.spaces.reader import FeatureReader


def policy_arguments(network: str, width: int, rules: Rules) -> dict[str, Any]:
    """`MaskablePPO`'s arguments for one kind of network."""
    if network == SpaceScorer.kind:
        return {
            "policy": SpacePolicy,
            "policy_kwargs": {"rules": rules, "width": width},
            "rollout_buffer_class": FeatureBuffer,
            "rollout_buffer_kwargs": {"read": FeatureReader(rules)},
        }
    layers = {"net_arch": [width, width], "activation_fn": nn.ReLU}
    return {"policy": "MlpPolicy", "policy_kwargs": layers}


def freeze(policy: MaskableActorCriticPolicy, rules: Rules) -> Network:
    """A NumPy copy of the actor as it is now."""
    if isinstance(policy, SpacePolicy):
        return SpaceScorer(as_arrays(policy.actor), rules)
    hidden = [layer for layer in policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    layers = nn.ModuleList([*hidden, policy.action_net])
    return Mlp(as_arrays(layers, prefix="layers."), policy.activation_fn.__name__.lower())


def as_arrays(module: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in module.state_dict(prefix=prefix).items()}
