"""Make the table of docs/learning.md: what SB3 learns from `batman_v1` with no setting changed.

Models and results are kept in a folder, so a run that was stopped goes on where it was.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from batman_env import files


class Row(NamedTuple):
    learner: Any = MaskablePPO
    actions: str = "spaces"
    reward: str = "progress"
    players: int = 2
    steps: int = 100_000


ROWS = {
    "defaults": Row(),
    "goals": Row(actions="goals"),
    "goals-win": Row(actions="goals", reward="win"),
    "goals-plain": Row(PPO, actions="goals"),
    "three-players": Row(players=3),
    "four-players": Row(players=4),
    "untrained": Row(steps=0),
    "untrained-goals": Row(actions="goals", steps=0),
    "million": Row(steps=1_000_000),
}


def train(row: Row, seed: int, path: Path) -> None:
    env = gymnasium.make(
        "batman/Returns-v1", num_players=row.players, actions=row.actions, reward=row.reward
    )
    model = row.learner("MlpPolicy", env, seed=seed).learn(row.steps)
    with files.replacing(path) as file:
        model.save(file)


def evaluate(model: Path, players: int, sample: bool) -> dict[str, Any]:
    """The result of `batman evaluate`: 10,000 games against `random`."""
    result = model.with_suffix(".sampled.json" if sample else ".json")
    if not result.exists():
        command = [sys.executable, "-m", "batman_cli", "evaluate", str(model), "--json"]
        command += ["--players", str(players), *(["--sample"] if sample else [])]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        files.write_whole(result, printed)
    return json.loads(result.read_text("utf-8"))


def measure(name: str, seeds: list[int], folder: Path) -> str:
    """The row's line of the table."""
    row, likeliest, sampled = ROWS[name], [], []
    for seed in seeds:
        model = folder / f"{name}-{seed}.zip"
        if not model.exists():
            train(row, seed, model)
        likeliest.append(100 * evaluate(model, row.players, sample=False)["win_rate"])
        sampled.append(100 * evaluate(model, row.players, sample=True)["win_rate"])
    cells = [row.learner.__name__, row.actions, row.reward, row.players, f"{row.steps:,}"]
    cells += [f"{statistics.median(likeliest):.1f}", ", ".join(f"{rate:.1f}" for rate in likeliest)]
    cells += [f"{statistics.median(sampled):.1f}"]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="of the training")
    parser.add_argument("--out", type=Path, default=Path("runs/stock-learners"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # The last bits of a sum, and so the model, depend on the threads.
    print("| Learner | Actions | Reward | Players | Steps | Median, % | By seed | Sampled |")
    print("|---|---|---|---|---|---|---|---|")
    for name in arguments.rows:
        print(measure(name, arguments.seeds, arguments.out), flush=True)


if __name__ == "__main__":
    main()
