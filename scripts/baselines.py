"""Make the table and the learning curves of docs/score.md.

python scripts/baselines.py                            # everything, which takes hours
python scripts/baselines.py --rows mmd --tasks tiny-2  # one cell

Agents and results are kept in a folder, so a run that was stopped goes on where it was.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from batman_env import RulesWarning, batman_v2, files, save_agent
from batman_env.evaluation import evaluate
from batman_env.evaluation.score_tables import OPPONENTS, to_markdown
from batman_env.evaluation.scores import TASKS, score
from batman_env.evaluation.summaries import Table
from batman_env.exact import nash_conv, solve
from batman_env.game.rules import Rules

sys.path.append(str(Path(__file__).parents[1] / "examples"))

BUILT_IN = ("random", "greedy", "detective", "champion", "master", "equilibrium")
LEARNERS = {
    "sb3": "MaskablePPO",
    "ppo": "PPO in self-play",
    "mmd": "Magnetic mirror descent",
    "train": "`batman train`",
}
LEARNED_TASKS = ("classic-4", "skill-2", "tiny-2", "small-3")
STEPS = {"sb3": 102_400, "ppo": 1_024_000, "mmd": 1_024_000, "train": 1_024_000}
SEEDS = (0, 1, 2)
CURVE = (0.1, 0.2, 0.5, 1)  # the shares of the steps at which a learner is measured
CURVE_GAMES = 2_000
SOLVER_ROUNDS = (1, 2, 4, 8, 16, 32)


def is_exact(task: str) -> bool:
    return not TASKS[task].games


def kept(path: Path, make: Callable[[], Any]) -> Any:
    if not path.exists():
        files.write_json(path, make())
    return files.read_json(path)


# A learner yields its steps and its agent's file at each point of the curve.


def self_play(row: str, task: str, steps: int, seed: int, run: Path) -> Iterator[tuple[int, Path]]:
    import torch_ppo

    reward = "win" if is_exact(task) else "dense"  # The dense one would move the equilibrium.
    batch = batman_v2.batch(torch_ppo.GAMES, seed, rules=TASKS[task].rules()[0], reward=reward)
    due = [share * steps for share in CURVE]
    for done, actor, _ in torch_ppo.learn(batch, steps, seed, mmd=row == "mmd"):
        if done >= due[0]:
            due = [each for each in due if each > done]
            save_agent(run / "agent.safetensors", actor, batch.rules, batch.form)
            yield done, run


def stock(row: str, task: str, steps: int, seed: int, run: Path) -> Iterator[tuple[int, Path]]:
    import gymnasium
    import torch
    from sb3_contrib import MaskablePPO

    torch.set_num_threads(1)  # The last bits of a sum, and so the model, depend on the threads.
    env = gymnasium.make("batman/Returns-v2", rules=TASKS[task].rules()[0])
    model = MaskablePPO("MlpPolicy", env, seed=seed)
    for share in CURVE:
        if (left := round(share * steps) - model.num_timesteps) > 0:
            model.learn(left, reset_num_timesteps=False)
            with files.replacing(run / "agent.zip") as file:
                model.save(file)  # type: ignore[arg-type]
            yield model.num_timesteps, run


def trainer(row: str, task: str, steps: int, seed: int, run: Path) -> Iterator[tuple[int, Path]]:
    from batman_training import Settings, train

    for share in CURVE:  # Its settings follow the budget, so each point is a run of its own.
        settings = Settings(("mirror",), steps=round(share * steps), seed=seed, yardstick_games=1)
        yield train(settings, TASKS[task].rules()[0], run, overwrite=True).steps, run


def learn(row: str, task: str, steps: int, seed: int, run: Path) -> list[tuple[int, float]]:
    """The learning curve: NashConv, or the luck-adjusted win rate against `detective` in %."""
    learner, rules = {"sb3": stock, "train": trainer}.get(row, self_play), TASKS[task].rules()[0]

    def point(agent: Path) -> float:
        if is_exact(task):
            return nash_conv(agent, rules, sample=True).value
        result = evaluate(agent, "detective", rules, CURVE_GAMES, adjust_luck=True)
        return 100 * (result.adjusted or result.wins).value

    return [(done, point(agent)) for done, agent in learner(row, task, steps, seed, run)]


def measure(row: str, task: str, steps: int | None, share: float, out: Path) -> None:
    """Leaves a cell's result in `out/row/task.json`."""
    folder, curves = out / row / task, []
    if row in LEARNERS:
        steps = steps or STEPS[row]
        folder = folder.with_name(f"{task}-{steps}")
        for seed in SEEDS:
            curve, run = folder / f"curve-{seed}.json", folder / f"seed-{seed}"
            curves.append(kept(curve, lambda: learn(row, task, steps, seed, run)))  # noqa: B023
    games = round(share * TASKS[task].games) if share < 1 and not is_exact(task) else None
    agent, sample = (folder, is_exact(task)) if curves else (row, False)
    found = kept(
        folder / f"score-{games or 'suite'}.json",
        lambda: score(agent, task, games=games, sample=sample).to_json(),
    )
    facts = {"steps": curves and steps, "curves": curves, "standard": found["standard"]}
    files.write_json(out / row / f"{task}.json", found["tasks"][task] | facts)


def plays(row: str, task: str) -> bool:
    if row in LEARNERS:
        return task in LEARNED_TASKS
    return row not in (("champion", "master") if is_exact(task) else ("equilibrium",))


def tables(cells: dict[tuple[str, str], Any]) -> Iterator[Table]:
    """Of the scores, and of the figures behind them."""

    def table(title: str, text: Callable[[Any], str]) -> Table:
        rows = []
        for row in dict.fromkeys(row for row, _ in cells):
            found = [cells.get((row, task)) for task in TASKS]
            steps = " or ".join({f"{e['steps']:,}": 0 for e in found if e and e["steps"]})
            name = f"{LEARNERS[row]}, {steps} steps" if row in LEARNERS else f"`{row}`"
            rows.append([name, *(text(each) if each else "" for each in found)])
        return Table(title, ["Agent", *(f"`{task}`" for task in TASKS)], rows)

    def scored(cell: Any) -> str:
        margin = np.ptp(cell["interval"]) / 2
        return (
            f"{cell['score']:z.0f}"
            + f" ±{margin:.0f}" * bool(margin)
            + "†" * (not cell["standard"])
        )

    def figures(cell: Any) -> str:
        rates = [cell["against"][name]["win_rate"] for name in OPPONENTS if name in cell["against"]]
        exact = [f"{cell['nash_conv']:.3f}"] if "nash_conv" in cell else []
        return " / ".join([*(f"{100 * rate:z.1f}" for rate in rates), *exact])

    yield table("Scores", scored)
    yield table("The figures behind them", figures)


def solver_curve(rules: Rules) -> list[tuple[int, float]]:
    return [(n, solve(rules, target=0.0, max_rounds=n).nash_conv) for n in SOLVER_ROUNDS]


def plot(cells: dict[tuple[str, str], Any], out: Path) -> None:
    """A panel for each task, with the solver's beside those that are exact."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, NullFormatter

    from batman_env.evaluation.report import plots

    colours = dict(zip(LEARNERS, (plots.ORANGE, plots.BLUE, plots.GREEN, plots.PINK), strict=True))
    with rc_context(plots.STYLE):  # type: ignore[arg-type]
        figure, lines = Figure((9, 5.6), layout="constrained"), {}
        for task, panels in zip(LEARNED_TASKS, _panels(figure), strict=True):
            for row, colour in colours.items():
                if (row, task) in cells:
                    steps, values = np.transpose(cells[row, task]["curves"])
                    steps, name = steps[:, 0], LEARNERS[row].strip("`")
                    (lines[name],) = panels[0].plot(steps, values.mean(1), "o-", ms=4, c=colour)
                    panels[0].vlines(steps, values.min(1), values.max(1), colour)
            panels[0].set(title=task, xscale="log", xlabel="steps")
            panels[0].set_ylabel("NashConv" if is_exact(task) else "wins against detective, %")
            if is_exact(task) and any((row, task) in cells for row in LEARNERS):
                rules = TASKS[task].rules()[0]
                curve = kept(out / f"solver-{task}.json", lambda: solver_curve(rules))  # noqa: B023
                (lines["solve"],) = panels[1].plot(*np.transpose(curve), "o-", ms=4, c=plots.GREY)
                panels[1].sharey(panels[0])
                panels[1].set(title=f"{task}, the solver", xscale="log", xlabel="rounds", ylim=0)
        for panel in figure.axes:  # The style has no mathematics, in which powers are written.
            panel.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
        figure.legend(lines.values(), lines, loc="outside lower center", ncols=5, frameon=False)
        figure.savefig(out / "baselines.svg", metadata={"Date": None})


def _panels(figure: Any) -> list[Any]:
    grid = figure.subplots(2, 3)
    return [grid[0, :1], grid[1, :1], grid[0, 1:], grid[1, 1:]]


def main() -> None:
    rows = [*BUILT_IN, *LEARNERS]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", nargs="*", choices=rows, default=rows)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--steps", type=int, help=f"of each training seed, in place of {STEPS}")
    parser.add_argument("--share", type=float, default=1, help="of the suite's games")
    parser.add_argument("--out", type=Path, default=Path("runs/baselines"))
    given = parser.parse_args()
    warnings.simplefilter("ignore", RulesWarning)  # `champion` learned only the rulebook's game.
    for row in given.rows:
        for task in (task for task in given.tasks if plays(row, task)):
            print(f"Measuring {row} on {task}", file=sys.stderr, flush=True)
            measure(row, task, given.steps, given.share, given.out)
    paths = {(row, task): given.out / row / f"{task}.json" for row in rows for task in TASKS}
    cells = {cell: files.read_json(path) for cell, path in paths.items() if path.exists()}
    print(*map(to_markdown, tables(cells)), sep="\n\n")
    if any(row in LEARNERS for row, _ in cells):
        plot(cells, given.out)


if __name__ == "__main__":
    main()
