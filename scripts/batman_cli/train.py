"""`batman train`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table

from batman_cli.console import console, print_json, progress_bar, say
from batman_cli.failures import INTERRUPTED, importing
from batman_cli.measuring import Scheduler, Workers, hosting_agents
from batman_cli.options import AsJson, Trust, agent_names, with_rule_flags
from batman_cli.sweep import form_note, run_sweep
from batman_env.agents.loading import load_agent
from batman_env.errors import InputError
from batman_env.evaluation import Evaluation, evaluate
from batman_env.game.rules import Config, Rules
from batman_env.game.seeds import derive_seed

if TYPE_CHECKING:
    from batman_training.settings import Settings
    from batman_training.trainer import Progress, Trained


@with_rule_flags
def train(
    config: Config,
    out: Annotated[Path | None, typer.Option(help="The run folder. [default: runs/run-N]")] = None,
    opponents: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT",
            help="An agent, one for each other seat, self (a league) or mirror. [default: random]",
        ),
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="Train this long. [default: 60]")] = None,
    steps: Annotated[int | None, typer.Option(help="Train until this many steps.")] = None,
    seed: Annotated[int | None, typer.Option(help="[default: 0]")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as width=128."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="AGENT",
            help="Fine-tune a run folder, an agent file, champion or master.",
        ),
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="Torch's device, such as cuda or auto. [default: cpu]")
    ] = None,
    sees: Annotated[
        str | None,
        typer.Option(help="Show the learner more backs: hands or all. [default: own]"),
    ] = None,
    hide: Annotated[
        list[str] | None,
        typer.Option(metavar="PART", help="Parts of the observation to set to 0, for an ablation."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that run.")] = False,
    seeds: Annotated[int, typer.Option(min=1, help="Train this many seeds, and compare.")] = 1,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    learner: Annotated[
        str | None,
        typer.Option(help="ppo, or value for master's method. [default: ppo]"),
    ] = None,
    trust: Trust = False,
) -> None:
    """Train an agent. --players 2,3,4 learns several table sizes at once."""
    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the run.")
    with importing():
        from batman_cli import train_settings

    out = out or _free_folder()
    options, given = dict(config.options), dict(config.train)
    if seconds is not None or steps is not None:  # A budget in the flags is the whole budget.
        given |= {"seconds": seconds, "steps": steps}
    opponents = opponents and agent_names(opponents)
    flags = {"opponents": opponents, "seed": seed, "players": options.pop("num_players", None)}
    flags |= {"start": start, "device": device, "sees": sees, "learner": learner}
    flags |= {"hide": agent_names(hide) if hide else None}
    given |= {name: value for name, value in flags.items() if value is not None}
    given |= dict(map(train_settings.parse_change, changes or ()))

    is_sweep = seeds > 1 or scheduler is not None
    if workers > 1 and not is_sweep:
        raise InputError("--workers spreads --seeds. For one run's threads, use --set threads=N.")
    if resume and not is_sweep:
        settings, rules = train_settings.resumed(out, given, options, more_seconds=seconds)
    else:
        settings, rules = train_settings.fresh(given, options, config.source)
    if is_sweep:
        run_sweep(
            settings,
            rules,
            out,
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
            resume=resume,
            overwrite=overwrite,
            trust=trust,
            as_json=as_json,
        )
    else:
        trained = _train(settings, rules, out, resume, overwrite, trust)
        _show_result(trained, *train_settings.as_trained(out), trust, as_json)


def _free_folder() -> Path:
    number = 1
    while Path("runs", f"run-{number}").exists():
        number += 1
    return Path("runs", f"run-{number}")


def _train(
    settings: "Settings", rules: Rules, out: Path, resume: bool, overwrite: bool, trust: bool
) -> "Trained":
    with importing():
        from batman_training import curve, trainer

    latest, old_checkpoints = "", checkpoints(out)

    def show(progress: "Progress") -> None:
        nonlocal latest
        if progress.points:
            first = progress.points[0]
            latest = f", wins {first['win_rate']:.0%} against {first['against']}"
            if settings.sees != "own":
                latest += f", seeing {settings.sees}"
            if sys.stderr.isatty() and settings.plays_itself:  # A pipe stays quiet: see curve.csv.
                rates = (f"{curve.label(each)}: {each['win_rate']:.1%}" for each in progress.points)
                say(f"{progress.steps:,} steps, {first['games']:,} games each: {'; '.join(rates)}")
        update(progress.share_done, f"{progress.steps:,} steps{latest}")

    try:
        with progress_bar("Training") as update, hosting_agents(Path()):
            return trainer.train(
                settings,
                rules,
                out,
                resume=resume,
                overwrite=overwrite,
                on_progress=show,
                trust=trust,
            )
    except KeyboardInterrupt:
        if resume or checkpoints(out) - old_checkpoints:
            command = shlex.join(["batman", "train", "--resume", "--out", str(out)])
            say(f"Stopped. To go on from the last checkpoint: {command}")
        else:
            say("Stopped before the first checkpoint, so nothing was saved or replaced.")
        raise typer.Exit(INTERRUPTED) from None


def checkpoints(out: Path) -> set[tuple[Path, int]]:
    from batman_training.storage import RunFolder

    return {(path, path.stat().st_mtime_ns) for path in RunFolder(out).saved_checkpoints()}


def _show_result(
    trained: "Trained", settings: "Settings", rules: Rules, trust: bool, as_json: bool
) -> None:
    """The agent against the first yardstick on fresh games, beside the baselines in its place."""
    against, seed = settings.yardsticks[0], derive_seed(settings.seed, "final games")
    games = settings.yardstick_games * 10
    agent = load_agent(trained.folder, trust=True)  # We wrote it a moment ago.
    agents: list[tuple[str, Any, str]] = [("random", "random", "own"), ("greedy", "greedy", "own")]
    agents.append(("trained", agent, settings.sees))
    with hosting_agents(Path()):
        rival = load_agent(against, trust=True) if trust else against
        results: list[tuple[int, str, Evaluation]] = [
            (n, name, evaluate(one, rival, rules.replace(num_players=n), games, seed, sees=sees))
            for n in settings.players
            for name, one, sees in agents
        ]
    if as_json:
        rows = [{"players": n, "name": name} | found.to_json() for n, name, found in results]
        form: dict[str, Any] = {"sees": settings.sees, "form": settings.form.to_json()}
        form |= {"prior_knowledge": settings.prior_knowledge}
        print_json(trained._asdict() | {"folder": str(trained.folder)} | form | {"results": rows})
        return

    print(f"Trained for {trained.steps:,} steps in {trained.seconds:.0f} s, in {trained.folder}")
    plays = "the network plays its likeliest" if settings.learner == "ppo" else "it plays its best"
    print(f"Against {against}, {games:,} games each; {plays} action.")
    print(form_note(settings))
    table = Table("Players", "Agent", "Win rate", "95% interval", box=box.SIMPLE_HEAD)
    for players, name, found in results:
        low, high = found.interval
        if found.sees != "own":
            name += f" (sees {found.sees})"
        table.add_row(str(players), name, f"{found.win_rate:.1%}", f"{low:.1%} to {high:.1%}")
    console().print(table)
