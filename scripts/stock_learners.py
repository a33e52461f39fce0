"""Make the table of docs/learning.md: what SB3 learns from `batman_v2` with no setting changed.

Models and results are kept in a folder, so a run that was stopped goes on where it was.
"""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

from batman_env import Board, Form, Rules, batman_v2, files
from batman_env.evaluation import evaluate

GAMES = {"random": 10_000, "detective": 7200}


class Row(NamedTuple):
    learner: Any = MaskablePPO
    opponents: str = "greedy"
    players: int = 2
    steps: int = 100_000
    seeds: int = 3
    board: int | None = None  # the seed of a generated one

    @property
    def rules(self) -> Rules:
        return Rules(self.players, None if self.board is None else Board.generate(self.board))


ROWS = {
    "random": Row(opponents="random"),
    "greedy": Row(),
    "detective": Row(opponents="detective"),
    "four-players": Row(players=4),
    "longer": Row(opponents="detective", steps=300_000, seeds=1),
    "ppo": Row(PPO),
    "dqn": Row(DQN),
    # Nothing was tuned on the rows below.
    "champion": Row(opponents="champion", players=3, seeds=1),
    "generated": Row(board=7, seeds=1),
    "a2c": Row(A2C, seeds=1),
    "untrained": Row(steps=0),
    "untrained-ppo": Row(PPO, steps=0),
}


class HighestMerit:
    """The plan that the merits describe: what a learner can reach by copying them."""

    form = Form(2)

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        spaces, facts = masks.shape[1] - 2, batman_v2.SPACE_FACTS
        by_space = observations[:, -spaces * len(facts) :].reshape(len(masks), spaces, -1)
        yes_over_no = np.tile([1, 0], (len(masks), 1))
        merits = np.hstack([by_space[..., facts.index("merit")], yes_over_no])
        return np.where(masks, merits, -1).argmax(axis=1)


def train(row: Row, seed: int, path: Path) -> None:
    torch.set_num_threads(1)  # The last bits of a sum, and so the model, depend on the threads.
    torch.distributions.Distribution.set_default_validate_args(False)  # It only costs time.
    env = gymnasium.make("batman/Returns-v2", rules=row.rules, opponents=row.opponents)
    model = row.learner("MlpPolicy", env, seed=seed).learn(row.steps)
    with files.replacing(path) as file:
        model.save(file)


def win_rate(agent: Any, stem: Path, rules: Rules, against: str) -> float:
    """In %. Against `detective` it is luck-adjusted."""
    kept, adjusts = stem.with_suffix(f".{against}.json"), against == "detective"
    if not kept.exists():
        result = evaluate(agent, against, rules, GAMES[against], adjust_luck=adjusts, workers=1)
        files.write_whole(kept, json.dumps(result.to_json()))
    found = json.loads(kept.read_text("utf-8"))
    return 100 * found["adjusted_win_rate" if adjusts else "win_rate"]


def measure(name: str, seeds: int, folder: Path) -> str:
    """The row's line of the table."""
    row = ROWS[name]
    models = [folder / f"{name}-{seed}.zip" for seed in range(min(row.seeds, seeds))]
    for seed, model in enumerate(models):
        if not model.exists():
            train(row, seed, model)
    table = f"{row.players}" + ("" if row.board is None else f", on generated board {row.board}")
    cells = [row.learner.__name__, f"`{row.opponents}`", table, f"{row.steps:,}"]
    for against in GAMES:
        rates = [win_rate(model, model, row.rules, against) for model in models]
        by_seed = f" ({', '.join(f'{rate:.1f}' for rate in rates)})" if len(rates) > 1 else ""
        cells.append(f"{statistics.median(rates):.1f}{by_seed}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", type=int, default=3, help="the most training seeds for a row")
    parser.add_argument("--out", type=Path, default=Path("runs/stock-learners-v2"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    print("| Learner | Trained against | Players | Steps | `random` | `detective` |")
    print("|---|---|---|---|---|---|")
    for name in arguments.rows:
        print(measure(name, arguments.seeds, arguments.out), flush=True)
    for name, agent in {"highest merit": HighestMerit(), "greedy": "greedy"}.items():
        rates = (win_rate(agent, arguments.out / name, Rules(2), against) for against in GAMES)
        print(f"| {name}, no learning | | 2 | | {' | '.join(f'{rate:.1f}' for rate in rates)} |")


if __name__ == "__main__":
    main()
