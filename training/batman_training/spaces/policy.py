"""The `spaces` and `tells` networks in torch. `SpaceScorer` explains their layers."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from batman_env.agents.networks.spaces import SCORERS, Features, SpaceScorer
from batman_env.game.rules import Rules
from batman_env.jit.lanes import LANES
from batman_training.spaces.head import NO_UNIFORMS, Chances

ILLEGAL_LOGIT = -1e8


class SpaceActor(nn.Module):
    def __init__(self, scorer: type[SpaceScorer], width: int) -> None:
        super().__init__()
        self.table_in = nn.Linear(scorer.table_features, width)
        self.table_out = nn.Linear(width, width)
        self.context = nn.Linear(width, LANES)
        self.taste = nn.Linear(width, LANES + scorer.action_features)
        self.action = nn.Linear(scorer.action_features, LANES)

    def forward(self, table: Tensor) -> Tensor:
        """Each position's head: its context, and then its output weights."""
        table = self.table_out(self.table_in(table).relu_()).relu_()
        return torch.cat([self.context(table), self.taste(table)], 1)

    def logits(self, heads: Tensor, action: Tensor) -> Tensor:
        """A logit for each row of `action`, given the head of its position in the same row."""
        hidden = (self.action(action) + heads[:, :LANES]).relu()
        return (heads[:, LANES:] * torch.cat([hidden, action], 1)).sum(1)


class SpacePolicy(MaskableActorCriticPolicy):
    """A MaskablePPO policy that works only on the legal actions, about one in six."""

    def __init__(
        self, *args: Any, rules: Rules, width: int, network: str = "spaces", **kwargs: Any
    ) -> None:
        self.scorer = SCORERS[network]
        self._read = functools.partial(self.scorer.features, rules=rules)
        self._last_played: tuple[Any, Features] | None = None
        self._width, self._actions = width, rules.num_actions
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        width = self._width
        self.actor = SpaceActor(self.scorer, width)
        self.critic = nn.Sequential(
            nn.Linear(self.scorer.table_features, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, 1),
        )
        self.init_weights(self.actor.taste, gain=0.01)  # Start with all actions alike.
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        features = self._features(obs, action_masks)
        self._last_played = (action_masks, features)
        if deterministic or not obs.is_cpu:
            chances = self._distribution(features)
            picked = chances.get_actions(deterministic)
            return picked, self.critic(self._table(features)), chances.log_prob(picked)
        actions = np.zeros(len(obs), np.int64)
        values, log_probs, _ = self._on_cpu(features, actions, torch.rand(len(obs)).numpy())
        return torch.from_numpy(actions), values, log_probs

    def evaluate_actions(
        self, obs: Tensor | Features, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """`FeatureBuffer` gives features in the place of observations."""
        features = obs if isinstance(obs, Features) else self._features(obs, action_masks)
        if actions.shape != (len(features.table),):
            raise ValueError(f"Expected one action for each observation, not {actions.shape}.")
        if actions.is_cpu:
            return self._on_cpu(features, actions.long().contiguous().numpy(), NO_UNIFORMS)
        chances = self._distribution(features)
        return self.critic(self._table(features)), chances.log_prob(actions), chances.entropy()

    def predict_values(self, obs: Any) -> Tensor:
        no_actions = np.zeros((len(obs), self._actions), np.int8)
        return self.critic(self._table(self._features(obs, no_actions)))

    def get_distribution(
        self, obs: Any, action_masks: np.ndarray | None = None
    ) -> MaskableDistribution:
        return self._distribution(self._features(obs, action_masks))

    def recall(self, observations: np.ndarray, masks: np.ndarray) -> Features:
        """The features of the step just played, unless a callback has asked about another since."""
        if self._last_played is not None and self._last_played[0] is masks:
            return self._last_played[1]
        return self._read(observations, masks)

    def _features(self, obs: Tensor, masks: Any) -> Features:
        if masks is None:
            raise ValueError("A spaces policy needs action_masks.")
        masks = masks.cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        return self._read(obs.cpu().numpy(), masks.reshape(len(obs), -1))

    def _table(self, features: Features) -> Tensor:
        return torch.from_numpy(features.table).to(self.actor.action.bias.device)

    def _on_cpu(
        self, features: Features, actions: np.ndarray, uniforms: np.ndarray
    ) -> tuple[Tensor, Tensor, Tensor]:
        table, layer = torch.from_numpy(features.table), self.actor.action
        found = Chances.apply(
            self.actor(table), layer.weight, layer.bias, features, actions, uniforms
        )
        return self.critic(table), *found

    def _distribution(self, features: Features) -> MaskableDistribution:
        """In plain torch, for any device. The positions must be all of the features'."""
        table = self._table(features)
        rows, action, legal = (
            torch.from_numpy(each).to(table.device) for each in (features.rows, *features[2:])
        )
        logits = table.new_full((len(table), self._actions), ILLEGAL_LOGIT)
        logits[rows, legal] = self.actor.logits(self.actor(table).index_select(0, rows), action)
        return self.action_dist.proba_distribution(logits)


class FeatureBuffer(MaskableRolloutBuffer):
    """A rollout buffer that keeps the features of each step, so that no epoch works them out."""

    def __init__(self, policy: SpacePolicy, like: MaskableRolloutBuffer) -> None:
        self._policy = policy
        self._steps: list[Features] = []
        shape = (like.buffer_size, like.observation_space, like.action_space, like.device)
        super().__init__(*shape, like.gae_lambda, like.gamma, like.n_envs)

    def reset(self) -> None:
        if not self._steps:  # Later rollouts overwrite the arrays of the first.
            super().reset()
        self._steps, self.pos, self.full, self.generator_ready = [], 0, False, False

    def add(self, *args: Any, action_masks: Any = None, **kwargs: Any) -> None:
        self._steps.append(self._policy.recall(args[0], action_masks))
        super().add(*args, action_masks=action_masks, **kwargs)

    def get(self, batch_size: int | None = None) -> Iterator[MaskableRolloutBufferSamples]:  # type: ignore[override]
        size = self.buffer_size * self.n_envs
        if not self.generator_ready:
            self._features, self.generator_ready = Features.join(self._steps), True
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        for picked in np.random.permutation(size).reshape(-1, batch_size or size):
            picked.sort()  # Memory is quickest to read in order.
            numbers = (torch.from_numpy(column.take(picked)) for column in columns)
            sample: list[Any] = [self._features.take(picked), *numbers, None]
            yield MaskableRolloutBufferSamples(*sample)
