"""A model that needs more than one observation: a stack of frames, an LSTM, or both."""

import copy
from typing import Any

import numpy as np

from batman_env.agents.batched import act_by_batch, earlier_choices
from batman_env.agents.networks.network import Network, NetworkAgent
from batman_env.agents.networks.sb3_zip.environment import Environment
from batman_env.agents.networks.sb3_zip.unpickling import TorchPolicy
from batman_env.game.game import View


class Remembering(Network):
    """A memory holds the last frames, with the oldest first, and then the LSTM's states.

    Its `logits` are those of a game's first decision.
    """

    kind = "remembering"

    def __init__(self, network: Network, learned_in: Environment) -> None:
        self._network, self._repeats_first = network, learned_in.repeats_first
        self.inputs, self.outputs = learned_in.size, network.outputs
        self._kept = network.inputs - self.inputs
        self.memory_size = self._kept + state_size(network)

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        blank = np.zeros((len(masks), self.memory_size), np.float32)
        return self.step(observations, masks, blank)[0]

    def step(
        self, observations: np.ndarray, masks: np.ndarray, memories: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        stacks = np.hstack([memories[:, : self._kept], observations], dtype=np.float32)
        if self._repeats_first:
            first = ~stacks[:, : self._kept].any(axis=1)  # No observation is all 0.
            stacks[first] = np.tile(observations[first], stacks.shape[1] // self.inputs)
        states = memories[:, self._kept :]
        if isinstance(self._network, TorchPolicy):
            logits, states = self._network.step(stacks, masks, states)
        else:
            logits = self._network.logits(stacks, masks)
        return logits, np.hstack([stacks[:, self.inputs :], states])


class _Given(Network):
    """Stands for a network whose logits have been worked out."""

    def __init__(self, logits: np.ndarray, inputs: int) -> None:
        self._logits, self.inputs, self.outputs = logits, inputs, logits.shape[1]

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._logits


class RememberingAgent(NetworkAgent):
    """It has a memory for each game and seat, which begins as it did in training."""

    network: Remembering

    def initial_memory(self) -> np.ndarray:
        return np.zeros(self.network.memory_size, np.float32)

    def act(self, view: View) -> int:
        self._read(view)
        return act_by_batch(self, view)

    def act_batch(  # type: ignore[override]
        self, observations: np.ndarray, masks: np.ndarray, memories: np.ndarray
    ) -> Any:
        observations, masks = np.asarray(observations, np.float32), np.asarray(masks)
        self._check_shapes(observations, masks)
        logits, memories = self.network.step(observations, masks, np.asarray(memories, np.float32))
        chooser = _Given(logits, self.network.inputs)
        return chooser.choose(observations, masks, self._luck(len(masks))), memories

    def action_probabilities(self, view: View) -> np.ndarray:
        self._read(view)
        memories = self.initial_memory()[None]
        for each in (*earlier_choices(view), view):
            observation, mask = each.observe(self.form)
            logits, memories = self.network.step(observation[None], mask[None], memories)
        now: NetworkAgent = copy.copy(self)
        now.network = _Given(logits, self.network.inputs)
        return NetworkAgent.action_probabilities(now, view)


def state_size(network: Network) -> int:
    return network.state_size if isinstance(network, TorchPolicy) else 0
