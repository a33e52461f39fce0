"""`batman train --seeds N`."""

import contextlib
import itertools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from batman_cli import measuring
from batman_cli.console import print_json, progress_bar, say
from batman_cli.failures import INTERRUPTED, importing
from batman_env import files
from batman_env.agents.loading import load_agent
from batman_env.errors import InputError
from batman_env.evaluation import evaluate
from batman_env.evaluation.results import Spread
from batman_env.evaluation.summaries import Table, percent
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.workers.pools import open_workers

if TYPE_CHECKING:
    from batman_training.settings import Settings

FORMAT = "batman-sweep"
VERSION = 1
SUMMARY_FILE, PICTURE_FILE = "sweep.json", "sweep.png"
GAMES_A_YARDSTICK_GAME = 10
PATIENCE = 300  # seconds for the workers to finish an update and save it


def run_sweep(
    settings: "Settings",
    rules: Rules,
    out: Path,
    *,
    seeds: int,
    workers: int,
    scheduler: str | None,
    resume: bool,
    overwrite: bool,
    trust: bool,
    as_json: bool,
) -> None:
    """Train the seeds, measure each against the yardsticks on fresh games, and show the spread."""
    with importing():
        from batman_training import curve
        from batman_training.storage import RunFolder
        from batman_training.sweep import train_seeds
        from batman_training.trainer import handling_signals

    _check_summary(out / SUMMARY_FILE)
    games = settings.yardstick_games * GAMES_A_YARDSTICK_GAME
    games_seed = derive_seed(settings.seed, "games after a sweep")
    tables = itertools.product(settings.players or [rules.num_players], settings.yardsticks)
    spreads = {}
    with handling_signals(_interrupt), open_workers(workers, scheduler, patience=PATIENCE) as pool:
        try:
            with progress_bar("Training") as update, measuring.hosting_agents(out):
                again = {"resume": resume, "overwrite": overwrite, "trust": trust}
                runs = train_seeds(settings, rules, out, seeds, pool, **again, on_progress=update)
        except KeyboardInterrupt:
            words = f"--resume --out {shlex.quote(str(out))}"
            if overwrite:
                words += " in place of --overwrite"
            say(f"Stopping. To go on, give the same command with {words}")
            raise typer.Exit(INTERRUPTED) from None
        folders = [RunFolder(run.folder) for run in runs.values()]
        settings = folders[0].read()[0]  # with all that its plan decided
        for players, against in tables:
            table, by_seed = rules.replace(num_players=players), {}
            for seed, run in runs.items():
                with measuring.playing(f"Seed {seed} against {against}", out) as show:
                    by_seed[seed] = evaluate(
                        load_agent(run.folder, trust=True),  # We wrote it a moment ago.
                        against,
                        table,
                        games,
                        games_seed,
                        sees=settings.sees,
                        trust=trust,
                        workers=pool,
                        on_progress=show,
                    )
            spreads[players, against] = Spread(by_seed)

    summary = {
        "format": FORMAT,
        "version": VERSION,
        "runs": [
            {"seed": n, **run._asdict(), "folder": str(run.folder)} for n, run in runs.items()
        ],
        "results": [
            {"players": players, "against": against} | spread.to_json()
            for (players, against), spread in spreads.items()
        ],
        "games_seed": games_seed,
        "sees": settings.sees,
        "prior_knowledge": settings.prior_knowledge,
        "settings": settings.to_json(),
        "rules": rules.to_json(),
    }
    files.write_json(out / SUMMARY_FILE, summary)
    saved = (folder.newest_checkpoint() for folder in folders)
    curve.draw_seeds([each.facts["curve"] for each in saved if each], out / PICTURE_FILE)
    if as_json:
        print_json(summary)
    else:
        measuring.print_tables(*(_table(*table, spread) for table, spread in spreads.items()))
        print(form_note(settings))
        print(f"The learning curves of all seeds are in {out / PICTURE_FILE}")


def form_note(settings: "Settings") -> str:
    """What a reader of the results must know of what the learner saw and was given."""
    backs = {"hands": "the backs that its rivals hold", "all": "every back"}
    notes = (
        [f"It sees {backs[settings.sees]}, which no player may."] if settings.sees in backs else []
    )
    notes += [f"Hidden from it: {', '.join(settings.hide)}."] if settings.hide else []
    notes += [f"Prior knowledge: {'; '.join(settings.prior_knowledge) or 'none'}."]
    return "\n".join(notes)


def _interrupt(_signal: int) -> None:
    """So that the workers are told to save, and are waited for."""
    raise KeyboardInterrupt


def _check_summary(path: Path) -> None:
    picture = path.with_name(PICTURE_FILE)
    files.check_writable(path)
    files.check_writable(picture)
    if picture.exists() and not path.exists():
        raise InputError(f"{picture} exists, and is not a sweep's. Choose another --out.")
    with contextlib.suppress(InputError, LookupError, TypeError):
        if not path.exists() or files.read_json(path)["format"] == FORMAT:
            return
    raise InputError(f"{path} exists, and is not a sweep's summary. Choose another --out.")


def _table(players: int, against: str, spread: Spread) -> Table:
    rows = [[str(seed), each.label, percent(each.wins)] for seed, each in spread.by_seed.items()]
    games = next(iter(spread.by_seed.values())).games
    note = f"{games:,} games each, with 95% intervals. Networks play their likeliest action."
    if spread.deviation is not None and spread.interval is not None:
        low, high = spread.interval
        note += (
            f"\nMean of {len(rows)} seeds: {spread.mean:.1%} ({100 * low:.1f} to {100 * high:.1f})."
            f" Standard deviation between seeds: {100 * spread.deviation:.1f} percentage points."
        )
    return Table(f"Against {against}, {players} players", ["Seed", "Run", "Win rate"], rows, note)
