"""`python -m batman_training.value RECIPE --out FILE`: `batman train`, keeping only the weights."""

import dataclasses
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from batman_env.agents.planning.master import Planner
from batman_env.agents.value.network import ValueNetwork
from batman_env.errors import InputError
from batman_env.files import check_writable
from batman_training import Progress, train
from batman_training.storage import RunFolder
from batman_training.value.recipes import read_recipe


def retrain(
    recipe_file: Annotated[Path, typer.Argument(help="training/value.toml or master.toml")],
    out: Annotated[Path, typer.Option(help="The file to write, once training is over.")],
    run: Annotated[
        Path | None, typer.Option(help="A run folder to keep, or to go on with.")
    ] = None,
) -> None:
    """Train the value, or master, on one core."""
    recipe, started = read_recipe(recipe_file), time.process_time()
    check_writable(out)
    told: set[int] = set()

    def report(progress: Progress) -> None:
        if (tenths := int(progress.share_done * 10)) not in told:
            told.add(tenths)
            print(f"{progress.share_done:.0%} after {progress.seconds:.0f} s", file=sys.stderr)

    with tempfile.TemporaryDirectory(prefix="batman-") as scratch:
        folder, rules = RunFolder(run or scratch), recipe.rules()
        train(recipe.settings(), rules, folder.path, resume=folder.holds_run, on_progress=report)
        planner = Planner.load(folder.agent)
    trained = planner if recipe.trains == "master" else ValueNetwork(planner.value.weights)
    seconds = round(time.process_time() - started)
    trained.notes.update(recipe=dataclasses.asdict(recipe), cpu_seconds=seconds)
    trained.save(out)
    print(f"Wrote {out} after {seconds} s of CPU time.")


if __name__ == "__main__":
    try:
        app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
        app.command()(retrain)
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
