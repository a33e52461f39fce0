"""Tianshou: PPO in self-play, on the AEC environment through `PettingZooEnv`.

python examples/tianshou_ppo.py --out runs/tianshou.safetensors
batman evaluate runs/tianshou.safetensors --against random --players 2
"""

import logging
from pathlib import Path

import numpy as np
import torch
import typer
from shaping import ShapedAECEnv
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OnPolicyTrainerParams
from torch_ppo import RULES, lambda_returns, masked, network, save

from batman_env import batman_v0

GAMES = 16
ROLLOUT = 1024


class MaskedActor(torch.nn.Module):
    """Tianshou's own PPO actors ignore the mask."""

    def __init__(self):
        super().__init__()
        self.layers = network(RULES.num_actions)

    def forward(self, obs, state=None, info=None):
        return masked(self.layers(torch.as_tensor(obs.obs)), torch.as_tensor(obs.mask)), state


class Critic(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = network(1)

    def forward(self, obs):
        return self.layers(torch.as_tensor(obs.obs))


class TurnBasedPPO(PPO):
    """The adapter's `obs_next` is the next player's, so stock returns would mix up the seats."""

    def _add_returns_and_advantages(self, batch, buffer, indices):
        with torch.no_grad():
            batch.v_s = self.critic(batch.obs).flatten()
        seats = np.array([int(agent.removeprefix("player_")) for agent in batch.obs.agent_id])
        cut = batch.truncated | np.isin(indices, buffer.unfinished_index())
        # The buffer lays its games end to end, as if they were one.
        arrays = (batch.v_s.numpy(), seats, batch.rew, batch.terminated, cut)
        returns = lambda_returns(*(each[:, None] for each in arrays), self.gamma, self.gae_lambda)
        batch.returns = torch.from_numpy(returns[:, 0])
        batch.adv = batch.returns - batch.v_s
        return batch[~np.isnan(returns[:, 0])]


def make_env():
    return PettingZooEnv(ShapedAECEnv(batman_v0.env(**RULES.options())))


def main(out: Path = Path("runs/tianshou.safetensors"), steps: int = 120_000, seed: int = 0):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou shuffles with NumPy's global generator.
    # Or it remarks at each update that the returns have a column for each seat.
    logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)
    envs = DummyVectorEnv([make_env] * GAMES)
    envs.seed(seed * GAMES)
    actor = MaskedActor()
    schedule = LRSchedulerFactoryLinear(1, max(steps, 1), ROLLOUT)
    ppo = TurnBasedPPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=envs.action_space[0]),
        critic=Critic(),
        optim=AdamOptimizerFactory(lr=6e-3).with_lr_scheduler_factory(schedule),
        gamma=0.7,
        gae_lambda=0.1,
        ent_coef=0.03,
    )
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, envs, VectorReplayBuffer(ROLLOUT, GAMES)),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=ROLLOUT,
            update_step_num_repetitions=3,
            batch_size=256,
        )
    )
    save(actor, out)


if __name__ == "__main__":
    typer.run(main)
