"""`python -m batman_training.value RECIPE --out FILE`."""

import dataclasses
import sys
import time
from pathlib import Path
from typing import Annotated

import torch
import typer

from batman_env.errors import InputError
from batman_env.files import check_writable
from batman_training.value.fitting import flushing_denormals
from batman_training.value.recipes import read_recipe, train_master, train_value


def retrain(
    recipe_file: Annotated[Path, typer.Argument(help="training/value.toml or master.toml")],
    out: Annotated[Path, typer.Option(help="The file to write, once training is over.")],
) -> None:
    """Train the value, or master, on one core."""
    recipe, started = read_recipe(recipe_file), time.process_time()
    check_writable(out)
    torch.set_num_threads(1)
    told: set[tuple[int, int]] = set()

    def report(players: int, done: float) -> None:
        if (players, int(done * 10)) not in told:
            told.add((players, int(done * 10)))
            seconds = time.process_time() - started
            print(f"{players} players: {done:.0%} after {seconds:.0f} s", file=sys.stderr)

    with flushing_denormals():
        trained = (train_value if recipe.trains == "value" else train_master)(recipe, report)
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
