"""The rewards of `torch_ppo.py`, as wrappers for the examples that use a library."""

import gymnasium
from pettingzoo.utils import BaseWrapper
from torch_ppo import WIN_REWARD, progress, staying_cost


def bonus(before, action, after):
    return float(progress(after) - progress(before) - staying_cost(before, action))


class ShapedEnv(gymnasium.Wrapper):
    def reset(self, **options):
        self.before, info = super().reset(**options)
        return self.before, info

    def step(self, action):
        after, reward, terminated, truncated, info = super().step(action)
        reward = WIN_REWARD * reward + bonus(self.before, action, after)
        self.before = after
        return after, reward, terminated, truncated, info


class ShapedAECEnv(BaseWrapper):
    """For training only: the bonus for an emblem would tell anyone who saw it a secret."""

    def reset(self, seed=None, options=None):
        super().reset(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)

    def step(self, action):
        agent = self.agent_selection
        if action is None:  # The game is over, and this agent leaves.
            super().step(None)
            del self._cumulative_rewards[agent]
            self.rewards = dict.fromkeys(self.agents, 0.0)
            return
        before = self.observe(agent)["observation"]
        super().step(action)
        self.rewards = {each: WIN_REWARD * share for each, share in self.env.rewards.items()}
        self.rewards[agent] += bonus(before, action, self.observe(agent)["observation"])
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
