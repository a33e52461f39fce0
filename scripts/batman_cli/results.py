"""`batman results`."""

import itertools
import os
from pathlib import Path
from typing import Annotated

import typer

from batman_cli.console import progress_bar, say
from batman_cli.measuring import Overwrite, Scheduler
from batman_cli.options import Seed
from batman_cli.results_page import (
    DEFAULT_ADJUSTED_GAMES,
    DEFAULT_GAMES,
    DEFAULT_SEARCH_GAMES,
    MADE_BY,
    TITLE,
    Sizes,
    results_page,
)
from batman_env import files
from batman_env.errors import InputError
from batman_env.workers.pools import open_workers
from batman_env.workers.threads import usable_cores


def results(
    out: Annotated[
        Path | None, typer.Option(help="The Markdown file to write. [default: print the page]")
    ] = None,
    games: Annotated[int, typer.Option(min=1, help="For each plain count.")] = DEFAULT_GAMES,
    adjusted_games: Annotated[
        int | None,
        typer.Option(
            min=1,
            help=f"For each luck-adjusted figure. [default: {DEFAULT_ADJUSTED_GAMES}, scaled with "
            "--games]",
        ),
    ] = None,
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
    sizes = Sizes(
        games,
        adjusted_games or max(1, games * DEFAULT_ADJUSTED_GAMES // DEFAULT_GAMES),
        search_games or max(1, games * DEFAULT_SEARCH_GAMES // DEFAULT_GAMES),
    )
    cores = usable_cores() if scheduler is None else 1
    with open_workers(workers or cores, scheduler) as pool, progress_bar("Results") as update:
        page = results_page(sizes, seed, pool, lambda done, planned: update(done / planned))
    if out is None:
        print(page, end="")
    else:
        if not overwrite:
            _keep_if_the_users(out)
        files.write_whole(out, page)
        say(f"Wrote {out}")


def _check_out(out: Path, overwrite: bool) -> None:
    """The command is there to renew the page, so it replaces one unasked, but no other file."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. --out takes a file, like docs/results.md.")
    if out.exists() and not overwrite and _start_of(out)[:1] != [TITLE]:
        raise InputError(f"{out} is not a results page. Give --overwrite to replace it.")
    files.check_writable(out)


def _keep_if_the_users(out: Path) -> None:
    """The title alone does not show that this command wrote a page."""
    if out.exists() and not any(line.startswith(MADE_BY) for line in _start_of(out)):
        names = (out.with_name(f"{out.stem}-old-{n}{out.suffix}") for n in itertools.count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        files.write_whole(kept, out.read_bytes())
        say(f"This command did not write what was in {out}, so that is kept as {kept}")


def _start_of(path: Path) -> list[str]:
    if not path.is_file():
        return []
    with open(path, encoding="utf-8", errors="replace") as file:
        return [line.strip() for line in file.read(200).splitlines()]
