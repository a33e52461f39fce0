"""From settings to a torch policy, and from that to a network that plays."""

import copy
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from batman_env.agents.networks.features import PARTS_READ
from batman_env.agents.networks.mlp import Mlp, Network, Weights
from batman_env.agents.networks.spaces import SCORERS
from batman_env.agents.networks.tells import PARTS_TOLD
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_training.plan import Parts
from batman_training.settings import Settings
from batman_training.spaces.policy import SpacePolicy

ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "leaky_relu": nn.LeakyReLU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
}


def policy_arguments(settings: Settings, rules: Rules, parts: Parts) -> dict[str, Any]:
    """`MaskablePPO`'s arguments for the run's kind of network."""
    if parts.policy:
        found = {"policy": parts.policy, "policy_kwargs": dict(parts.policy_kwargs or {})}
    elif settings.network == Mlp.kind:
        layers = [settings.width] * settings.depth
        shape = {"net_arch": layers, "activation_fn": ACTIVATIONS[settings.activation]}
        found = {"policy": "MlpPolicy", "policy_kwargs": shape}
    else:
        _check_spaces_network(settings)
        shape = {"rules": rules, "width": settings.width, "network": settings.network}
        found = {"policy": SpacePolicy, "policy_kwargs": shape}
    return found | {"device": _checked_device(settings.device)}


def _check_spaces_network(settings: Settings) -> None:
    kind, version = settings.network, settings.form.version
    if settings.actions != "spaces":
        raise InputError(f'The {kind} network scores spaces. With goals, set network = "mlp".')
    if version not in SCORERS[kind].versions:
        raise InputError(f'The {kind} network cannot read batman_v{version}. Set network = "mlp".')
    read = PARTS_READ + PARTS_TOLD if kind == "tells" else PARTS_READ
    if unread := [part for part in settings.hide if part not in read]:
        raise InputError(
            f"The {kind} network works out features of its own, and {unread[0]} cannot be hidden "
            f'from it. Set network = "mlp", or hide some of these: {", ".join(read)}.'
        )


def _checked_device(name: str) -> torch.device:
    """SB3 would quietly take the CPU in place of a GPU that is not there."""
    try:
        device = torch.device(
            ("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name
        )
        torch.ones(1, device=device).item()
    except Exception as error:
        cause = str(error).strip().split("\n")[0][:200]
        raise InputError(f"The device {name!r} cannot be used: {cause}") from None
    return device


def freeze(policy: MaskableActorCriticPolicy, rules: Rules) -> Network:
    """A NumPy copy of a built-in policy's actor as it is now."""
    if isinstance(policy, SpacePolicy):
        return policy.scorer(as_arrays(policy.actor), rules)
    activation = next(name for name, kind in ACTIVATIONS.items() if kind is policy.activation_fn)
    return Mlp(as_arrays(actor_of(policy), prefix="layers."), activation)


def actor_of(policy: MaskableActorCriticPolicy) -> nn.Module:
    """The layers of a built-in policy that choose its actions."""
    if isinstance(policy, SpacePolicy):
        return policy.actor
    hidden = [layer for layer in policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    return nn.ModuleList([*hidden, policy.action_net])


class FrozenPolicy(Network):
    """A copy of a user's own policy, which plays through torch."""

    kind = "policy"

    def __init__(self, policy: MaskableActorCriticPolicy, weights: Weights | None = None) -> None:
        # The optimiser is not needed, and the last distribution cannot be copied.
        left_out = (policy.optimizer, getattr(policy.action_dist, "distribution", None))
        self._policy = copy.deepcopy(policy, {id(each): None for each in left_out})
        self._policy.set_training_mode(False)
        if weights:
            self._policy.load_state_dict(as_tensors(weights))
        self.weights = as_arrays(self._policy)
        if not all(part.isfinite().all() for part in policy.parameters()):
            raise InputError("The policy has weights that are not finite.")
        self.inputs = int(np.prod(policy.observation_space.shape or ()))
        self.outputs = policy.action_dist.action_dim  # type: ignore[attr-defined]

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            seen = torch.tensor(observations, device=self._policy.device)
            chances: Any = self._policy.get_distribution(seen, masks != 0)
        return chances.distribution.logits.cpu().numpy()


def as_arrays(module: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    return {name: part.cpu().numpy() for name, part in module.state_dict(prefix=prefix).items()}


def as_tensors(arrays: Weights) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(part) for name, part in arrays.items()}
