"""How fast the strong agents play, and how fast `batman train` learns against itself."""

import itertools

from batman_cli.benchmarks.figures import Effort, Figure, Row, Work, measure
from batman_env import Rules
from batman_env.evaluation import evaluate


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
    from batman_training.learner import Learner
    from batman_training.settings import Settings
    from batman_training.trainer import limited_threads

    settings = Settings(opponents=("self",), players=(4,), steps=10**15)

    def updates() -> Work:
        learner = Learner(settings, Rules())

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
