"""PPO in one file of plain torch. All seats share one policy, and learn on a `Batch`.

python examples/torch_ppo.py --out runs/torch.safetensors
batman evaluate runs/torch.safetensors --against random --players 2
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import typer
from torch import nn
from torch.distributions import Categorical

from batman_env import Batch, Rules
from batman_env.agents.agent_file import save_agent_file
from batman_env.agents.network import Mlp

RULES = Rules(num_players=2)
PARTS = RULES.observation_layout

# A win alone is too rare to learn from in a minute, so the examples also pay for `progress`.
WIN_REWARD = 10.0
STAYING_COST = 0.5  # Without it, the likeliest action is often to stay on an emptied circle.


@dataclass(frozen=True)
class Settings:
    games: int = 64  # played side by side
    rollout: int = 64  # decisions in each game between two updates
    learning_rate: float = 4e-3  # falls to 0 over the run
    gamma: float = 0.8  # from one of a seat's decisions to its next
    gae_lambda: float = 0.3
    epochs: int = 3
    minibatch: int = 512
    clip: float = 0.2
    entropy_bonus: float = 0.03


def progress(observations):
    """How far the observer has come: emblems, announcing, and then nearness to The Penguin."""
    emblems, announced, distance = (
        observations[..., PARTS[name].start]
        for name in ("emblem_progress", "announced", "penguin_distance")
    )
    return 5 * emblems + announced * (6 - 4 * distance)


def staying_cost(observations, actions):
    return STAYING_COST * (observations[..., PARTS["own_space"]].argmax(-1) == actions)


def network(outputs):
    return nn.Sequential(nn.Linear(RULES.observation_size, 64), nn.ReLU(), nn.Linear(64, outputs))


def masked(logits, masks):
    return logits.masked_fill(masks == 0, -1e9)


def save(actor, path):
    """Write an agent file, which `batman evaluate` plays without torch."""
    layers = nn.ModuleList(each for each in actor.modules() if isinstance(each, nn.Linear))
    weights = {name: array.numpy() for name, array in layers.state_dict(prefix="layers.").items()}
    save_agent_file(path, Mlp(weights, "relu"), RULES, players=(RULES.num_players,), notes={})
    print(f"Now run: batman evaluate {path} --against random --players {RULES.num_players}")


def lambda_returns(values, players, rewards, terminated, truncated, gamma, gae_lambda):
    """GAE's returns along each seat's own decisions, with what it was paid while others moved.

    The arrays are time by game, and `rewards` by seat too. A seat's last decision before the
    rollout's end or the turn limit gets NaN: it only lends its value to the decision before it.
    """
    returns = np.empty_like(values)
    future = np.full(rewards.shape[1:], np.nan)
    for time in reversed(range(len(values))):
        future[truncated[time]] = np.nan
        future[terminated[time]] = 0
        future += rewards[time]
        acting = np.arange(len(future)), players[time]
        returns[time] = future[acting]
        advantage = np.nan_to_num(returns[time] - values[time])
        future[acting] = gamma * (values[time] + gae_lambda * advantage)
    return returns


def self_play(actor, games, seed):
    """Yields one decision in each game, for ever. `Batch` raises at an illegal action."""
    batch = Batch(games, seed=seed, **RULES.options())
    step, rows = batch.reset(), np.arange(games)
    paid = np.zeros((games, RULES.num_players), np.float32)
    while True:
        observations, masks, players = step.observation, step.action_mask, step.player
        logits = masked(actor(torch.from_numpy(observations)), torch.from_numpy(masks))
        policy = Categorical(logits=logits)
        actions = policy.sample()
        step = batch.step(actions.numpy())

        rewards = WIN_REWARD * step.rewards
        rewards[rows, players] -= staying_cost(observations, actions.numpy())
        # A batch shows a seat its own side only when it is to act, so progress is paid then.
        paid[step.terminated | step.truncated] = 0
        reached = progress(step.observation)
        rewards[rows, step.player] += reached - paid[rows, step.player]
        paid[rows, step.player] = reached
        decision = observations, masks, actions, policy.log_prob(actions)
        yield *decision, players, rewards, step.terminated, step.truncated


def main(out: Path = Path("runs/torch.safetensors"), steps: int = 400_000, seed: int = 0):
    settings = Settings()
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    actor, critic = network(RULES.num_actions), network(1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()])
    decisions = self_play(actor, settings.games, seed)
    steps_an_update = settings.games * settings.rollout

    for done in range(0, steps, steps_an_update):
        with torch.no_grad():
            rollout = [next(decisions) for _ in range(settings.rollout)]
            *chosen, players, rewards, terminated, truncated = map(
                np.stack, zip(*rollout, strict=True)
            )
            values = critic(torch.from_numpy(chosen[0])).squeeze(-1).numpy()
        returns = lambda_returns(
            values, players, rewards, terminated, truncated, settings.gamma, settings.gae_lambda
        )
        observations, masks, actions, old_log_probs, values, targets = (
            torch.from_numpy(array[~np.isnan(returns)]) for array in (*chosen, values, returns)
        )
        advantages = targets - values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - done / steps)
        for _ in range(settings.epochs):
            shuffled = torch.randperm(len(actions))
            for rows in shuffled.tensor_split(steps_an_update // settings.minibatch):
                policy = Categorical(logits=masked(actor(observations[rows]), masks[rows]))
                ratio = (policy.log_prob(actions[rows]) - old_log_probs[rows]).exp()
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
                error = critic(observations[rows]).squeeze(-1) - targets[rows]
                loss = 0.5 * error**2 - gain - settings.entropy_bonus * policy.entropy()
                optimizer.zero_grad()
                loss.mean().backward()
                optimizer.step()
        print(f"{done + steps_an_update:>9,} steps, reward a step {rewards.sum(-1).mean():.3f}")

    save(actor, out)


if __name__ == "__main__":
    typer.run(main)
