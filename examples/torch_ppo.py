"""PPO and magnetic mirror descent in pure self-play, in one file of plain torch to copy and edit.

All seats share one policy, and learn on a batch of games. These are the baselines of docs/score.md.

python examples/torch_ppo.py --out runs/torch.safetensors
batman score runs/torch.safetensors --task classic-2

python examples/torch_ppo.py --out runs/mmd.safetensors --mmd --variant tiny --reward win
batman score runs/mmd.safetensors --task tiny-2 --sample
"""

from pathlib import Path

import numpy as np
import torch
import typer
from torch import nn
from torch.distributions import Categorical

from batman_env import batman_v2, returns_by_seat, save_agent

GAMES = 128  # played side by side
ROLLOUT = 16  # decisions in each game between two updates
EPOCHS, MINIBATCHES = 2, 4
LEARNING_RATE = 3e-3  # at first; it falls to 0
GAMMA, GAE_LAMBDA = 0.99, 0.8
CLIP = 0.2
ENTROPY = 0.1  # It did better than 0.01, 0.05 and 0.2 on `tiny`, and as well on `skill`.
PROXIMITY = 0.5  # the weight of mirror descent's divergence from the last policy


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


def policy_of(actor, observations, masks):
    logits = actor(observations).masked_fill(masks == 0, -1e9)
    return Categorical(logits=logits, validate_args=False)


@torch.no_grad()
def collect(batch, step, actor, critic):
    """Plays on from `step`. Returns the last step, and the decisions with their returns."""
    decisions, results = [], []
    for _ in range(ROLLOUT):
        observations, masks = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        policy, players = policy_of(actor, observations, masks), step.player
        actions = policy.sample()
        step = batch.step(actions.numpy())
        decisions.append((observations, masks, actions, policy.logits))
        # The observation counts the turns, so the turn limit is an ending like any other.
        dones = step.terminated | step.truncated
        results.append((players, step.rewards, dones, critic(observations)[:, 0].numpy()))

    by_seat = np.stack([batch.observe(seat) for seat in range(batch.rules.num_players)], axis=1)
    last_values = critic(torch.from_numpy(by_seat))[..., 0].numpy()
    played = map(np.stack, zip(*results, strict=True))
    estimates = returns_by_seat(*played, last_values, GAMMA, GAE_LAMBDA)
    columns = [torch.cat(column) for column in zip(*decisions, strict=True)]
    return step, (*columns, *(torch.from_numpy(each).flatten() for each in estimates))


def policy_gain(policy, old_logits, actions, advantages, entropy, mmd):
    """What an update maximises, for each decision.

    PPO clips its ratio to stay near the last policy. Magnetic mirror descent (Sokota and others,
    2023) pays for its divergence from it. Its magnet is the uniform policy, and the pull towards
    that is an entropy bonus.
    """
    log_ratios = policy.logits - old_logits
    ratio = log_ratios.gather(1, actions[:, None])[:, 0].exp()
    if mmd:
        gain = ratio * advantages - PROXIMITY * (policy.probs * log_ratios).sum(dim=1)
    else:
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return gain + entropy * policy.entropy()


def learn(batch, steps, seed, mmd=False, entropy=ENTROPY):
    """Yields the steps so far, the actor and the mean return: at first, and after each update."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    step = batch.reset()
    inputs = step.observation.shape[1]
    actor, critic = network(inputs, step.action_mask.shape[1]), network(inputs, 1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)
    yield 0, actor, float("nan")

    for done in range(0, steps, GAMES * ROLLOUT):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        step, rollout = collect(batch, step, actor, critic)
        observations, masks, actions, old_logits, returns, advantages = rollout
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(actions)).chunk(MINIBATCHES):
                seen = observations[rows]
                policy = policy_of(actor, seen, masks[rows])
                gain = policy_gain(
                    policy, old_logits[rows], actions[rows], advantages[rows], entropy, mmd
                )
                error = critic(seen)[:, 0] - returns[rows]
                optimizer.zero_grad()
                (0.5 * error**2 - gain).mean().backward()
                optimizer.step()
        yield done + GAMES * ROLLOUT, actor, float(returns.mean())


def main(
    out: Path = Path("runs/torch.safetensors"),
    steps: int = 200_000,
    seed: int = 0,
    mmd: bool = False,
    entropy: float = ENTROPY,
    variant: str = "classic",
    players: int = 2,
    reward: str = "dense",
):
    batch = batman_v2.batch(GAMES, seed, variant=variant, num_players=players, reward=reward)
    for done, actor, mean_return in learn(batch, steps, seed, mmd, entropy):
        if done:
            print(f"{done:>9,} steps, mean return {mean_return:.2f}")
        if done >= steps:
            save_agent(out, actor, batch.rules, batch.form)
    print(f"Now run: batman evaluate {out} --variant {variant} --players {players}")


if __name__ == "__main__":
    typer.run(main)
