"""Short trainings of each kind. `samples/` holds what commit 686b1a4 wrote, less plots and logs.

python -m tests.released.stored FOLDER

It also prints a digest of each agent's weights. Those depend on the CPU, so no test pins them: to
see that a change leaves training alone, run this before and after it on one machine.
"""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

import gymnasium
import safetensors.numpy

from batman_cli.main import main
from batman_env import Rules, load_agent
from batman_env.evaluation import evaluate

TINY = "games=16 rollout_steps=8 batch_size=64 yardstick_games=4 width=8 snapshot_steps=128"
TRAIN = ["train", "--players=2", "--max-turns=60", "--steps=256"]
TRAIN += [f"--set={each}" for each in TINY.split()]
SPACES = [*TRAIN, "--set=network=spaces", "--set=reward=win"]
COMMANDS = {
    "league": [*SPACES, "--opponents=self"],
    "mlp": [*TRAIN, "--set=network=mlp", "--set=actions=goals", "--set=width=2"],
    "seeds": [*SPACES, "--seeds=2"],
    "exploit": ["exploit", "greedy", "--players=2", "--steps=600", "--games=8"],
}
POLICY_KWARGS = {"net_arch": [2]}
AGENTS = ("league", "mlp", "seeds/seed-1", "exploit", "policy", "maskable.zip", "goals.zip")


def batman(*words):
    try:
        main(list(map(str, words)))
    except SystemExit as exit_:
        assert not exit_.code, words


def train_own_policy(folder, steps, **options):
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

    from batman_training import Settings, train

    settings = Settings(steps=steps, games=16, rollout_steps=8, batch_size=64, yardstick_games=4)
    rules, policy = Rules(2, max_turns=60), MaskableActorCriticPolicy
    return train(settings, rules, folder, policy, policy_kwargs=POLICY_KWARGS, **options)


def games_of(agent):
    result = evaluate(agent, "random", Rules(2, max_turns=60), 8)
    return [result.decisions, result.mean_points]


def write_all():
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import PPO

    for name, words in COMMANDS.items():
        batman(*words, "--out", name)
    train_own_policy("policy", 256)
    for name, learner, actions in (("maskable", MaskablePPO, "spaces"), ("goals", PPO, "goals")):
        env = gymnasium.make("batman/Returns-v1", num_players=2, actions=actions)
        model = learner("MlpPolicy", env, n_steps=64, seed=0, policy_kwargs=POLICY_KWARGS)
        model.learn(64).save(f"{name}.zip")
    for unwanted in (*Path().rglob("tensorboard"), *Path().rglob("*.png"), *Path().rglob(".lock")):
        (shutil.rmtree if unwanted.is_dir() else os.unlink)(unwanted)
    for folder in Path().rglob("checkpoints"):
        for older in sorted(folder.iterdir())[:-1]:
            older.unlink()
    Path("games.json").write_text(json.dumps({name: games_of(name) for name in AGENTS}))


def weights_of(name):
    file = Path(name, "agent.safetensors")
    return safetensors.numpy.load_file(file) if file.exists() else load_agent(name).network.weights


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_all()
    for name in AGENTS:
        weights = b"".join(array.tobytes() for _, array in sorted(weights_of(name).items()))
        print("weights of", name, hashlib.sha256(weights).hexdigest()[:16])
