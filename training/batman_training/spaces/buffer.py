"""SB3's rollout buffer, for the `spaces` network on the CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

from batman_training.spaces.reader import FeatureReader


class FeatureBuffer(MaskableRolloutBuffer):
    """Works out the features once for all epochs, and keeps its memory between rollouts."""

    def __init__(self, *args: Any, read: FeatureReader, **kwargs: Any) -> None:
        self._read = read
        self._is_made = False
        super().__init__(*args, **kwargs)

    def reset(self) -> None:
        if not self._is_made:
            super().reset()
            self.action_masks = self.action_masks.astype(np.int8)
            self._is_made = True
        self.pos, self.full, self.generator_ready = 0, False, False

    def get(self, batch_size: int | None = None) -> Iterator[MaskableRolloutBufferSamples]:  # type: ignore[override]
        size = self.buffer_size * self.n_envs
        if not self.generator_ready:
            rows = (array.reshape(size, -1) for array in (self.observations, self.action_masks))
            self._features, self.generator_ready = self._read(*rows), True
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        for picked in np.random.permutation(size).reshape(-1, batch_size or size):
            numbers = (torch.from_numpy(column.take(picked)) for column in columns)
            sample: list[Any] = [self._features.take(picked), *numbers, None]
            yield MaskableRolloutBufferSamples(*sample)
