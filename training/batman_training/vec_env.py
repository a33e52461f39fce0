"""Stable-Baselines3's `VecEnv`, as one native batch."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from batman_env.envs.common import vector_space
from batman_env.errors import InputError
from batman_env.game.seeds import checked_seed
from batman_env.rollout.learner_games import LearnerGames


def make_vec_env(
    num_envs: int, opponents: Any = "random", seed: int | None = None, **options: Any
) -> "BatmanVecEnv":
    """`options` are the rules, and `seat`, `illegal` and `reward` as in the Gymnasium view."""
    return BatmanVecEnv(LearnerGames(num_envs, opponents, seed=seed, **options))


class BatmanVecEnv(VecEnv):
    """A game that ends starts again in the same step, and every array returned is new.

    The info of a game that ended has `terminal_observation`, `TimeLimit.truncated`, and `episode`
    as SB3's `Monitor` writes it.
    """

    render_mode = None

    def __init__(self, games: LearnerGames) -> None:
        self.games = games
        self.rules = games.rules
        self.observation_layout = games.rules.observation_layout
        observation_space = vector_space(self.rules.observation_size)
        super().__init__(games.size, observation_space, spaces.Discrete(self.rules.num_actions))
        self._next_seed: int | None = None
        self._made_at = time.time()
        self._returns = np.zeros(games.size)
        self._lengths = np.zeros(games.size, np.int64)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """One seed covers the whole batch, from the next reset on."""
        self._next_seed = checked_seed(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> np.ndarray:
        options = self._options
        self._reset_options()
        if any(each != options[0] for each in options):
            raise InputError("The games of a batch share their reset options: give one dict.")
        self.games.reset(self._next_seed, options[0])
        self._next_seed = None
        self._returns[:] = self._lengths[:] = 0
        observations, self._masks = self.games.observe()
        self.reset_infos = self._infos(np.zeros(self.num_envs, np.bool_))
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, terminated, truncated, illegal = self.games.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        dones = terminated | truncated
        ended = dones.nonzero()[0]
        last_observations, _ = self.games.observe(ended)
        if len(ended):
            self.games.restart(ended)
        observations, self._masks = self.games.observe()

        infos, elapsed = self._infos(illegal), round(time.time() - self._made_at, 6)
        columns = (ended, truncated[ended], self._returns[ended], self._lengths[ended])
        by_game = zip(last_observations, *(column.tolist() for column in columns), strict=True)
        for last_observation, row, at_limit, total, length in by_game:
            infos[row]["terminal_observation"] = last_observation
            infos[row]["TimeLimit.truncated"] = at_limit
            infos[row]["episode"] = {"r": total, "l": length, "t": elapsed}
        self._returns[ended] = self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        self.games.require_reset()
        return self._masks.copy()

    def close(self) -> None:
        pass

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "seat" or hasattr(self, attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._get_indices(indices)
        if attr_name == "seat":
            return [int(self.games.seats[row]) for row in rows]
        return [getattr(self, attr_name) for _ in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"A batch has no separate environments to set {attr_name!r} on.")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        if method_name != "action_masks":
            raise InputError(f"A batch has no separate environments to call {method_name!r} on.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """It does a `Monitor`'s job, which SB3's evaluation asks about."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _infos(self, illegal: np.ndarray) -> list[dict[str, Any]]:
        by_game = zip(self._masks.copy(), illegal.tolist(), strict=True)
        return [{"action_mask": mask, "illegal_action": flag} for mask, flag in by_game]
