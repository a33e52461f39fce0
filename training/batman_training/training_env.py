"""The environment that a run learns in: table sizes side by side, the league and the shaping."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.rollout.learner_games import LearnerGames
from batman_training.league import League, LeagueGames
from batman_training.settings import Settings
from batman_training.shaping import Shaped
from batman_training.vec_env import BatmanVecEnv


def make_training_env(
    settings: Settings, rules: Rules, league: League, cast: Mapping[str, Any]
) -> VecEnv:
    parts = []
    for index, players in enumerate(settings.players):
        size = len(range(index, settings.games, len(settings.players)))
        table = rules.replace(num_players=players)
        games = (
            LeagueGames(size, league, settings, table, cast)
            if settings.has_league
            else LearnerGames(size, [cast[name] for name in settings.opponents], **table.options())
        )
        parts.append(BatmanVecEnv(games))
    env = parts[0] if len(parts) == 1 else SideBySide(parts)
    return Shaped(env, rules, settings.shaping, settings.gamma) if settings.shaping else env


class SideBySide(BatmanVecEnv):
    """Several batches as one. The observation has the same length for any number of players."""

    def __init__(self, parts: Sequence[BatmanVecEnv]) -> None:
        self._parts = parts
        sizes = [part.num_envs for part in parts]
        self._splits = np.cumsum(sizes)[:-1]
        VecEnv.__init__(self, sum(sizes), parts[0].observation_space, parts[0].action_space)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        for index, part in enumerate(self._parts):
            part.seed(derive_seed(seed, "table size", index))
        return [seed] * self.num_envs

    def reset(self) -> np.ndarray:
        return np.concatenate([part.reset() for part in self._parts])

    def step_wait(self) -> VecEnvStepReturn:
        actions = np.split(self._actions, self._splits)
        steps = [part.step(own) for part, own in zip(self._parts, actions, strict=True)]
        observations, rewards, dones, infos = zip(*steps, strict=True)
        joined = [info for part in infos for info in part]
        return np.concatenate(observations), np.concatenate(rewards), np.concatenate(dones), joined

    def action_masks(self) -> np.ndarray:
        return np.concatenate([part.action_masks() for part in self._parts])
