"""Any other policy of a trusted zip: unpickled, and played through torch."""

import importlib.util
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from batman_env.agents.networks.network import Network
from batman_env.agents.networks.sb3_zip.archive import blaming
from batman_env.agents.networks.sb3_zip.environment import OWN_AGENT
from batman_env.errors import InputError
from batman_env.extras import require_extra

PROBES = 16


class TorchPolicy(Network):
    """A Q-network's values stand for its logits."""

    kind = "torch"

    def __init__(self, policy: Any) -> None:
        self.policy, self._shape = policy, policy.observation_space.shape
        self.inputs, self.outputs = int(np.prod(self._shape)), int(policy.action_space.n)
        self._kinds = _kinds(type(policy))
        lstm = policy.lstm_actor if "RecurrentActorCriticPolicy" in self._kinds else None
        self._state_shape = (2, lstm.num_layers, lstm.hidden_size) if lstm else (0,)
        self.state_size = int(np.prod(self._state_shape))

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        blank = np.zeros((len(masks), self.state_size), np.float32)
        return self.step(observations, masks, blank)[0]

    def step(
        self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The logits, and an LSTM's next states, a row for each game."""
        import torch

        policy, games = self.policy, len(masks)
        seen = torch.tensor(observations).reshape(games, *self._shape)
        with torch.no_grad():
            if self.state_size:
                before = torch.tensor(states).reshape(games, *self._state_shape).movedim(0, 2)
                chances, after = policy.get_distribution(
                    seen, tuple(before.contiguous()), torch.zeros(games)
                )
                states = torch.stack(after).movedim(2, 0).reshape(games, -1).numpy()
                logits = chances.distribution.logits
            elif "DQNPolicy" in self._kinds:
                logits = policy.q_net(seen)
            elif "QRDQNPolicy" in self._kinds:
                logits = policy.quantile_net(seen).mean(dim=1)
            elif "ARSPolicy" in self._kinds:
                logits = policy.action_net(policy.extract_features(seen, policy.features_extractor))
            else:
                logits = policy.get_distribution(seen, **self._masking(masks)).distribution.logits
        return logits.numpy(), states

    def agrees_with_predict(self) -> bool:
        """A policy class may choose in a way of its own, which its logits do not show."""
        seen = np.random.default_rng(0).random((PROBES, self.inputs), np.float32)
        masks = np.ones((PROBES, self.outputs), np.bool_)
        chosen, _ = self.policy.predict(
            seen.reshape(PROBES, *self._shape), deterministic=True, **self._masking(masks)
        )
        logits = self.logits(seen, masks)
        return np.allclose(logits[np.arange(PROBES), chosen], logits.max(axis=1), atol=1e-4)

    def _masking(self, masks: np.ndarray) -> dict[str, np.ndarray]:
        maskable = "MaskableActorCriticPolicy" in self._kinds
        return {"action_masks": masks.astype(np.bool_)} if maskable else {}


def unpickle(path: Path) -> TorchPolicy:
    if importlib.util.find_spec("stable_baselines3") is None:
        require_extra("train", f"Unpickling {path}")
    from stable_baselines3.common.save_util import load_from_zip_file

    # A policy class may lie in the current folder, which an installed command has not on its path.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    with blaming("its policy cannot be rebuilt"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Could not deserialize object (?!policy_)")
        warnings.filterwarnings("error", "Could not deserialize object policy_")
        data: Any
        data, weights, _ = load_from_zip_file(path, device="cpu")
        kind, arguments = data["policy_class"], [data["observation_space"], data["action_space"]]
        if "ARSPolicy" not in _kinds(kind):
            arguments.append(lambda _: 0.0)  # the learning rate
        policy = kind(*arguments, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
        policy.set_training_mode(False)
    with blaming(f"its {kind.__name__} fails when it is asked for an action"):
        network = TorchPolicy(policy)
        if not network.agrees_with_predict():
            raise InputError(
                f"its {kind.__name__} predicts other actions than the likeliest of its own "
                f"distribution. {OWN_AGENT}."
            )
    return network


def _kinds(policy_class: type) -> set[str]:
    """The names of its base classes. sb3-contrib, which has some of them, may not be installed."""
    return {each.__name__ for each in policy_class.__mro__}
