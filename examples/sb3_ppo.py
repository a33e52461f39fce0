"""Stable-Baselines3: `MaskablePPO` on `SubprocVecEnv`, against `random`.

python examples/sb3_ppo.py --out runs/sb3.zip
batman evaluate runs/sb3.zip --against random --players 2
"""

import warnings
from pathlib import Path

import gymnasium
import torch
import typer
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from shaping import ShapedEnv
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

WORKERS = 4
EVALUATION_GAMES = 20


def make_env():
    # "batman_env:" makes each worker import the package, which registers the id.
    return gymnasium.make(
        "batman_env:batman/Returns-v0", num_players=2, opponents="random", illegal="raise"
    )


def main(out: Path = Path("runs/sb3.zip"), steps: int = 80_000, seed: int = 0):
    torch.set_num_threads(1)
    env = make_vec_env(make_env, WORKERS, seed, wrapper_class=ShapedEnv, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        learning_rate=lambda remaining: 6e-3 * max(remaining, 0),
        n_steps=1024 // WORKERS,
        batch_size=256,
        n_epochs=3,
        gamma=0.7,
        gae_lambda=0.1,
        ent_coef=0.03,
        policy_kwargs={"net_arch": {"pi": [64], "vf": [64]}, "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    )
    # Plain `EvalCallback` ignores masks. These games are not shaped: their mean is the win rate.
    evaluation = MaskableEvalCallback(
        make_vec_env(make_env, WORKERS, seed + WORKERS),
        n_eval_episodes=EVALUATION_GAMES,
        eval_freq=max(steps // WORKERS // 2, 1),
    )
    warnings.filterwarnings("ignore", "Training and eval env are not of the same type")
    model.learn(steps, callback=evaluation)
    env.close()
    model.save(out)
    print(f"Now run: batman evaluate {out} --against random --players 2")


if __name__ == "__main__":
    typer.run(main)
