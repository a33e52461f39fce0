"""Gymnasium's vector environment, as one native batch."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from batman_env.envs.common import vector_space
from batman_env.game.position import viewer_for
from batman_env.render.modes import RENDER_FPS, RENDER_MODES, Renderer
from batman_env.rollout.learner_games import LearnerGames


class SingleAgentVectorEnv(VectorEnv):
    """`num_envs` games like `SingleAgentEnv`. One that has ended starts again on the next step."""

    metadata = {  # noqa: RUF012 - Gymnasium's convention
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": [mode for mode in RENDER_MODES if mode != "human"],
        "render_fps": RENDER_FPS,
    }

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        render_player: int | str | None = None,
        **options: Any,
    ) -> None:
        self._renderer = Renderer(render_mode, self.metadata["render_modes"])
        self._games = LearnerGames(num_envs, keep_history=render_mode is not None, **options)
        self.rules = self._games.rules
        viewer_for(render_player, self.rules, "render_player")
        self.render_mode = render_mode
        self.render_player = render_player
        self.num_envs = self._games.size
        self._ended = np.zeros(self.num_envs, np.bool_)

        self.observation_layout = self.rules.observation_layout
        self.single_observation_space = vector_space(self.rules.observation_size)
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def seats(self) -> np.ndarray:
        """The learner's seat in each game."""
        return self._games.seats.copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self._games.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._ended[:] = False
        return self._observe(np.zeros(self.num_envs, np.bool_))

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        rewards, terminated, truncated, illegal = self._games.step(actions, ignored=self._ended)
        if self._ended.any():
            self._games.restart(self._ended.nonzero()[0])
        self._ended = terminated | truncated
        observations, info = self._observe(illegal)
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        self._games.require_reset()
        return self._masks.copy()

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        self._games.require_reset()
        games = map(self._games.game, range(self.num_envs))
        return tuple(self._renderer.render(game.view(self.render_player)) for game in games)

    def _observe(self, illegal: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        observations, self._masks = self._games.observe()
        info = {"action_mask": self._masks.copy(), "illegal_action": illegal}
        # Gymnasium's wrappers read, under "_key", which games have a value for "key".
        return observations, info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
