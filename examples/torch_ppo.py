"""PPO in one file of plain torch. All seats share one policy, and learn on a batch of games.

python examples/torch_ppo.py --out runs/torch.safetensors
batman evaluate runs/torch.safetensors --against random --players 2
"""

from pathlib import Path

import numpy as np
import torch
import typer
from torch import nn
from torch.distributions import Categorical

from batman_env import batman_v1, returns_by_seat, save_agent

PLAYERS = 2
GAMES = 64  # played side by side
ROLLOUT = 64  # decisions in each game between two updates
EPOCHS, MINIBATCHES = 4, 8
LEARNING_RATE = 1e-3
CLIP = 0.2


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


def policy_of(actor, observations, masks):
    return Categorical(logits=actor(observations).masked_fill(masks == 0, -1e9))


@torch.no_grad()
def collect(batch, step, actor, critic):
    """Plays on from `step`. Returns the last step, and the decisions with their returns."""
    decisions, results = [], []
    for _ in range(ROLLOUT):
        observations, masks = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        policy, players = policy_of(actor, observations, masks), step.player
        actions = policy.sample()
        step = batch.step(actions.numpy())
        decisions.append((observations, masks, actions, policy.log_prob(actions)))
        # The observation counts the turns, so the turn limit is an ending like any other.
        dones = step.terminated | step.truncated
        results.append((players, step.rewards, dones, critic(observations)[:, 0].numpy()))

    by_seat = np.stack([batch.observe(seat) for seat in range(PLAYERS)], axis=1)
    last_values = critic(torch.from_numpy(by_seat))[..., 0].numpy()
    estimates = returns_by_seat(*map(np.stack, zip(*results, strict=True)), last_values)
    columns = [torch.cat(column) for column in zip(*decisions, strict=True)]
    return step, (*columns, *(torch.from_numpy(each).flatten() for each in estimates))


def main(out: Path = Path("runs/torch.safetensors"), steps: int = 200_000, seed: int = 0):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    batch = batman_v1.batch(GAMES, seed, num_players=PLAYERS)
    step = batch.reset()
    inputs = step.observation.shape[1]
    actor, critic = network(inputs, step.action_mask.shape[1]), network(inputs, 1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], LEARNING_RATE)

    for done in range(0, steps, GAMES * ROLLOUT):
        step, rollout = collect(batch, step, actor, critic)
        observations, masks, actions, old_log_probs, returns, advantages = rollout
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(actions)).chunk(MINIBATCHES):
                policy = policy_of(actor, observations[rows], masks[rows])
                ratio = (policy.log_prob(actions[rows]) - old_log_probs[rows]).exp()
                clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
                gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
                error = critic(observations[rows])[:, 0] - returns[rows]
                optimizer.zero_grad()
                (0.5 * error**2 - gain).mean().backward()
                optimizer.step()
        print(f"{done + GAMES * ROLLOUT:>9,} steps, mean return {returns.mean():.2f}")

    save_agent(out, actor, batch.rules, batch.form)
    print(f"Now run: batman evaluate {out} --against random --players {PLAYERS}")


if __name__ == "__main__":
    typer.run(main)
