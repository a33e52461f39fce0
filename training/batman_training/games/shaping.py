"""Potential-based reward shaping, which speeds learning and leaves the best policy as it is."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from batman_env.game.rules import Rules


class Shaped(VecEnvWrapper):
    """Adds `gamma * potential(after) - potential(before)`. A finished game's potential is 0."""

    def __init__(self, venv: VecEnv, rules: Rules, weight: float, gamma: float) -> None:
        super().__init__(venv)
        self._own = {name: part.start for name, part in rules.observation_layout.items()}
        self._weight = weight
        self._gamma = gamma

    def potential(self, observations: np.ndarray) -> np.ndarray:
        """Collect the emblems, announce, and then get near a Battle Space."""
        progress = observations[:, self._own["emblem_progress"]]
        announced = observations[:, self._own["announced"]]
        nearness = 1 - observations[:, self._own["penguin_distance"]]
        return self._weight * (progress + announced * (0.1 + 0.3 * nearness))

    def reset(self) -> np.ndarray:
        observations = np.asarray(self.venv.reset())
        self._before = self.potential(observations)
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        now = self.potential(np.asarray(observations))
        after = np.where(dones, 0, now)
        for row in dones.nonzero()[0]:
            if infos[row]["TimeLimit.truncated"]:  # SB3 adds the value of this observation.
                after[row] = self.potential(infos[row]["terminal_observation"][None])[0]
        shaped = rewards + self._gamma * after - self._before
        self._before = now
        return observations, shaped, dones, infos
