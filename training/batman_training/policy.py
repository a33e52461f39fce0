"""The torch side of the two networks in `batman_env.agents.networks.network`."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from batman_env.agents.networks.feature_reader import FeatureReader
from batman_env.agents.networks.features import ACTION_FEATURES, TABLE_FEATURES
from batman_env.agents.networks.network import Mlp, Network
from batman_env.agents.networks.space_scorer import SpaceScorer
from batman_env.game.rules import Rules

ACTION_WIDTH = 16
ILLEGAL_LOGIT = -1e8


class SpaceActor(nn.Module):
    """`SpaceScorer` explains the layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table_in = nn.Linear(TABLE_FEATURES, width)
        self.table_out = nn.Linear(width, width)
        self.context = nn.Linear(width, ACTION_WIDTH)
        self.taste = nn.Linear(width, ACTION_WIDTH + ACTION_FEATURES)
        self.action = nn.Linear(ACTION_FEATURES, ACTION_WIDTH)

    def forward(self, table: Tensor, action: Tensor, rows: Tensor) -> Tensor:
        """One logit for each row of `action`."""
        table = self.table_out(self.table_in(table).relu()).relu()
        hidden = (self.action(action) + self.context(table).index_select(0, rows)).relu()
        return (self.taste(table).index_select(0, rows) * torch.cat([hidden, action], 1)).sum(1)


class SpacePolicy(MaskableActorCriticPolicy):
    """A MaskablePPO policy that works only on the legal actions, about one in six."""

    def __init__(self, *args: Any, rules: Rules, width: int, **kwargs: Any) -> None:
        self._read = FeatureReader(rules)
        self._width = width
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        width = self._width
        self.actor = SpaceActor(width)
        self.critic = nn.Sequential(
            nn.Linear(TABLE_FEATURES, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 1),
        )
        self.init_weights(self.actor.taste, gain=0.01)  # Start with all actions alike.
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self._log_probs_and_values(obs, action_masks)
        if deterministic:
            actions = log_probs.argmax(1, keepdim=True)
        else:
            totals = log_probs.exp().cumsum(1)
            drawn = (1 - torch.rand(len(totals), 1)) * totals[:, -1:]
            actions = torch.searchsorted(totals, drawn)
        return actions[:, 0], values, log_probs.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self._log_probs_and_values(obs, action_masks)
        entropy = -(log_probs.softmax(1) * log_probs).sum(1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.critic(torch.from_numpy(self._read(obs.numpy()).table))

    def get_distribution(
        self, obs: Any, action_masks: np.ndarray | None = None
    ) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._log_probs_and_values(obs, action_masks)[0])

    def _log_probs_and_values(self, obs: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        masks = masks.numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        table, action, rows, actions = map(torch.from_numpy, self._read(obs.numpy(), masks))
        logits = torch.full(masks.shape, ILLEGAL_LOGIT)
        logits[rows, actions] = self.actor(table, action, rows)
        return logits.log_softmax(1), self.critic(table)


def policy_arguments(network: str, width: int, rules: Rules) -> dict[str, Any]:
    """`MaskablePPO`'s arguments for one kind of network."""
    if network == SpaceScorer.kind:
        return {"policy": SpacePolicy, "policy_kwargs": {"rules": rules, "width": width}}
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
