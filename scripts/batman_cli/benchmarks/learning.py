"""How fast the strong agents play, how long a learner waits, and how soon it wins."""

import itertools
import json
import time
from collections.abc import Callable
from typing import Any

from batman_cli.benchmarks.figures import Effort, Figure, Row, Work, measure, run_python
from batman_env import Rules
from batman_env.evaluation import evaluate

# How fast the strong agents play, and how fast `batman train` learns against itself.


def measure_agents(effort: Effort) -> dict[str, Figure]:
    champion = "evaluate champion --against detective"
    rows = {
        "champion": Row(f"{champion}, one core", lambda: champions_games(1), "games/s"),
        "champion_all_cores": Row(
            f"{champion}, all cores", lambda: champions_games(None), "games/s", one_core=False
        ),
        "master": Row("master in every seat, one core", masters_decisions),
    }
    return measure(rows, effort)


def measure_training(effort: Effort) -> dict[str, Figure]:
    from batman_training.ppo import PpoLearner
    from batman_training.settings import Settings
    from batman_training.trainer import limited_threads

    settings = Settings(opponents=("self",), players=(4,), steps=10**15)

    def updates() -> Work:
        learner = PpoLearner(settings, Rules())

        def update() -> int:
            before = learner.steps
            learner.update()
            return learner.steps - before

        return update

    row = Row("batman train --opponents self", updates, "steps/s", one_core=False)
    with limited_threads(settings.threads):
        return measure({"self_play": row}, effort)


def champions_games(workers: int | None, games: int = 8192) -> Work:
    seeds = itertools.count()

    def work() -> int:
        evaluate("champion", "detective", Rules(), games, next(seeds), workers=workers)
        return games

    return work


def masters_decisions(games: int = 128) -> Work:
    seeds = itertools.count()
    return lambda: evaluate("master", "master", Rules(), games, next(seeds), workers=1).decisions


# How long a learner waits for the environment, and how soon it wins 70% against `random`.

GOAL = 0.70
GOAL_GAMES = 4000
SEEDS = (0, 1, 2)
PATIENCE_SECONDS = 120.0
RECIPES = {
    "default": "batman train",
    "plain": "batman train with SB3's MLP",
    "stock": "stock MaskablePPO, one environment",
}
PLAIN: dict[str, Any] = {
    "network": "mlp",
    "width": 128,
    "epochs": 3,
    "learning_rate": 1.5e-3,
    "final_learning_rate": 1.5e-3,
    "gamma": 0.97,
}


def measure_waiting(effort: Effort) -> dict[str, Figure]:
    from sb3_contrib import MaskablePPO

    from batman_training import make_vec_env
    from batman_training.ppo import PpoLearner
    from batman_training.settings import Settings
    from batman_training.trainer import limited_threads

    with limited_threads(1):
        stock = MaskablePPO(
            "MlpPolicy",
            make_vec_env(256, "greedy"),
            n_steps=16,
            batch_size=1024,
            n_epochs=3,
            seed=0,
        )
        # The luck-free reward is the trainer's own work, though it is done inside the `VecEnv`.
        settings = Settings(opponents=("greedy",), players=(4,), steps=10**15, luck_free=False)
        ours = PpoLearner(settings, Rules())
        mlp = _shares(stock.env, lambda: stock.learn(1, reset_num_timesteps=False), effort)
        default = _shares(ours.env.unwrapped, ours.update, effort)
    return {
        "waiting": Figure("VecEnv's share of MaskablePPO with SB3's MLP", "%", mlp),
        "waiting_default": Figure("VecEnv's share of batman train, luck_free=false", "%", default),
    }


def _shares(env: Any, update: Callable[[], object], effort: Effort) -> list[float]:
    inside = 0.0

    def timed(method: Callable[[], Any]) -> Callable[[], Any]:
        def call() -> Any:
            nonlocal inside
            inside -= time.perf_counter()
            result = method()
            inside += time.perf_counter()
            return result

        return call

    env.step_wait, env.action_masks = timed(env.step_wait), timed(env.action_masks)
    update()
    shares = []
    for _ in range(effort.repeats):
        inside, start = 0.0, time.perf_counter()
        while not inside or time.perf_counter() - start < 2 * effort.seconds:
            update()
        shares.append(100 * inside / (time.perf_counter() - start))
    return shares


def measure_learning(_effort: Effort) -> dict[str, Figure]:
    figures = {}
    for recipe, label in RECIPES.items():
        runs: list[list[float]] = []
        for seed in SEEDS:
            code = f"from {__name__} import race; race({recipe!r}, {seed}, {time.time()})"
            runs.append(json.loads(run_python(code)))
            missed = [rate for _, rate in runs if rate < GOAL]
            if len(missed) > len(SEEDS) / 2:  # The median is settled.
                break
        rates = ", ".join(f"{rate:.0%}" for rate in missed)
        note = f"gave up at {rates} of {GOAL_GAMES:,} games" if missed else ""
        seconds = [spent for spent, _ in runs]
        figures[f"learning_{recipe}"] = Figure(f"to 70%: {label}", "s", seconds, note)
    return figures


def race(recipe: str, seed: int, started: float, patience: float = PATIENCE_SECONDS) -> None:
    """Print the seconds since `started` and the win rate, at the goal or on giving up.

    The clock runs during the imports, and stops while the win rate is measured.
    """
    update, agent = _stock(seed) if recipe == "stock" else _ours(recipe, seed)
    spent = time.time() - started
    while True:
        start = time.perf_counter()
        update()
        while time.perf_counter() - start < spent / 15:
            update()
        spent += time.perf_counter() - start
        # A lower turn limit can only cost wins, and a stalling agent is measured sooner.
        rules = Rules(2, max_turns=300)
        rate = evaluate(agent(), "random", rules, games=GOAL_GAMES, seed=1000 + seed).win_rate
        if rate >= GOAL or spent >= patience:
            print(json.dumps([spent, rate]))
            return


def _ours(recipe: str, seed: int) -> tuple[Callable[[], object], Callable[[], Any]]:
    import torch

    from batman_training.ppo import PpoLearner
    from batman_training.settings import Settings

    settings = Settings(players=(2,), seed=seed, **(PLAIN if recipe == "plain" else {}))
    torch.set_num_threads(settings.threads)
    learner = PpoLearner(settings, Rules(2))
    return learner.update, learner.agent


def _stock(seed: int) -> tuple[Callable[[], object], Callable[[], Any]]:
    import gymnasium
    from sb3_contrib import MaskablePPO

    from batman_env.agents.networks.mlp import NetworkAgent
    from batman_training.policy import freeze

    model = MaskablePPO("MlpPolicy", gymnasium.make("batman/Returns-v0", num_players=2), seed=seed)
    return (
        lambda: model.learn(1, reset_num_timesteps=False),
        lambda: NetworkAgent(freeze(model.policy, Rules(2))),
    )
