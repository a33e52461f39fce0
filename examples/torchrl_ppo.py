"""TorchRL: PPO in self-play, on the AEC environment through `PettingZooWrapper`.

python examples/torchrl_ppo.py --out runs/torchrl.safetensors
batman evaluate runs/torchrl.safetensors --against random --players 2
"""

from pathlib import Path

import torch
import typer
from shaping import ShapedAECEnv
from tensordict.nn import InteractionType, TensorDictModule
from torch_ppo import RULES, network, save
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from batman_env import batman_v0

ROLLOUT = 1024
OBSERVATION = ("seats", "observation", "observation")


def main(out: Path = Path("runs/torchrl.safetensors"), steps: int = 80_000, seed: int = 0):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    game = ShapedAECEnv(batman_v0.env(**RULES.options()))
    env = PettingZooWrapper(
        game, use_mask=True, group_map={"seats": game.possible_agents}, seed=seed
    )
    actor = network(RULES.num_actions)
    policy = ProbabilisticActor(
        TensorDictModule(actor, [OBSERVATION], [("seats", "logits")]),
        in_keys={"logits": ("seats", "logits"), "mask": ("seats", "action_mask")},
        out_keys=[("seats", "action")],
        distribution_class=MaskedCategorical,
        default_interaction_type=InteractionType.RANDOM,
        return_log_prob=True,
    )
    critic = ValueOperator(network(1), [OBSERVATION], [("seats", "value")])
    keys = {key: ("seats", key) for key in ("value", "reward", "done", "terminated")}
    keys |= {key: ("seats", key) for key in ("advantage", "value_target")}
    # Each seat has a row at every step, the others' too, so this gamma is for half a round.
    estimate = GAE(gamma=0.85, lmbda=0.1, value_network=critic)
    estimate.set_keys(**keys)
    ppo = ClipPPOLoss(policy, critic, entropy_coeff=0.015)
    ppo.set_keys(action=("seats", "action"), sample_log_prob=("seats", "action_log_prob"), **keys)
    optimizer = torch.optim.Adam(ppo.parameters())

    for done in range(0, steps, ROLLOUT):
        with torch.no_grad():
            rollout = estimate(env.rollout(ROLLOUT, policy, break_when_any_done=False))
        # The adapter throws away the actions of the seats that wait, so those must teach nothing.
        acting, advantage = rollout["seats", "mask"], rollout["seats", "advantage"]
        advantage[acting] = (advantage[acting] - advantage[acting].mean()) / advantage[acting].std()
        advantage[~acting] = 0

        optimizer.param_groups[0]["lr"] = 6e-3 * (1 - done / steps)
        for _ in range(3):
            for rows in torch.randperm(ROLLOUT).split(256):
                losses = ppo(rollout[rows])
                optimizer.zero_grad()
                sum(
                    losses[f"loss_{part}"] for part in ("objective", "critic", "entropy")
                ).backward()
                optimizer.step()
        reward = rollout["next", "seats", "reward"].sum() / ROLLOUT
        print(f"{done + ROLLOUT:>9,} steps, reward a step {reward:.3f}")

    save(actor, out)


if __name__ == "__main__":
    typer.run(main)
