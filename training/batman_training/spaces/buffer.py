"""SB3's rollout buffer, for the `spaces` network on the CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

from batman_training.spaces.policy import SpacePolicy
from batman_training.spaces.reader import Features


class FeatureBuffer(MaskableRolloutBuffer):
    """Keeps the features that the policy worked out as it played, so that no epoch repeats that."""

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
