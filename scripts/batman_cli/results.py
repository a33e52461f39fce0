"""`batman results`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from batman_cli import measuring
from batman_cli.console import progress_bar, say
from batman_cli.measuring import Overwrite, Scheduler
from batman_cli.options import Seed
from batman_cli.results_page import (
    DEFAULT_GAMES,
    DEFAULT_SEARCH_GAMES,
    TITLE,
    results_page,
)
from batman_env import files
from batman_env.errors import InputError
from batman_env.workers.pools import open_workers

MOST_DEFAULT_WORKERS = 8


def results(
    out: Annotated[
        Path | None, typer.Option(help="The Markdown file to write. [default: print the page]")
    ] = None,
    games: Annotated[int, typer.Option(min=1, help="For each figure.")] = DEFAULT_GAMES,
    search_games: Annotated[
        int | None,
        typer.Option(
            min=1,
            help=f"For the slow search. [default: {DEFAULT_SEARCH_GAMES}, scaled with --games]",
        ),
    ] = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes. [default: one a core, up to 8]")
    ] = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the ladder, the first player's advantage and the rulings, as a Markdown page."""
    if out is not None:
        _check_out(out, overwrite)
    search_games = search_games or max(1, games * DEFAULT_SEARCH_GAMES // DEFAULT_GAMES)
    cores = min(os.cpu_count() or 1, MOST_DEFAULT_WORKERS) if scheduler is None else 1
    with open_workers(workers or cores, scheduler) as pool, progress_bar("Results") as update:
        page = results_page(
            games, search_games, seed, pool, lambda done, planned: update(done / planned)
        )
    if out is None:
        print(page, end="")
    else:
        files.write_whole(out, page)
        say(f"Wrote {out}")


def _check_out(out: Path, overwrite: bool) -> None:
    """The command is there to renew the page, so it replaces one unasked, but no other file."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. --out takes a file, like docs/results.md.")
    if out.exists() and not overwrite:
        with open(out, "rb") as file:
            if file.readline(100).strip() != TITLE.encode():
                raise InputError(f"{out} is not a results page. Give --overwrite to replace it.")
    measuring.check_folder(out.parent, [], overwrite)
