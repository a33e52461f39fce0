"""One recipe trained on several seeds, here or on a cluster, and the spread between them."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from batman_env import files
from batman_env.checks import whole_number
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_env.workers.pools import Workers
from batman_training import trainer
from batman_training.cast import Cast, load_cast
from batman_training.run_folder import LOCK, RunFolder
from batman_training.settings import Settings
from batman_training.trainer import Progress, Trained

MAX_SEEDS = 200  # On a cluster, each holds a lock file open here.

Files = dict[str, bytes]  # by their path inside a run folder

# Torch's generator and thread count belong to the process, and a Dask worker may have many threads.
_one_at_a_time = threading.Lock()


class _Run(NamedTuple):
    settings: Settings
    rules: Rules
    folder: Path
    resume: bool
    overwrite: bool


def train_seeds(
    settings: Settings,
    rules: Rules,
    out: files.FilePath,
    seeds: int,
    workers: Workers,
    *,
    resume: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda share_done: None,
) -> dict[int, Trained]:
    """Train `settings.seed` and the seeds after it, each in `out/seed-N`.

    On resuming, runs that had not begun start afresh, and finished ones are left as they are.
    """
    runs = _plan(settings, rules, Path(out), seeds, resume, overwrite)
    agents = load_cast(runs[0].settings, runs[0].rules)
    trained: list[Trained] = []

    def report(progress: Progress) -> None:
        on_progress((len(trained) + progress.share_done) / len(runs))

    if not workers.shares_disk:
        finished = _train_elsewhere(runs, agents, workers)
    elif type(workers) is Workers:
        finished = (_train(run, report) for run in runs)
    else:
        finished = workers.map(_train_in_child, None, runs)
    for each in finished:
        trained.append(each)
        on_progress(len(trained) / len(runs))
    return {run.settings.seed: each for run, each in zip(runs, trained, strict=True)}


def _plan(
    settings: Settings, rules: Rules, out: Path, seeds: int, resume: bool, overwrite: bool
) -> list[_Run]:
    """Every folder is checked before the first run starts."""
    if resume and overwrite:
        raise InputError("Choose one of --resume and --overwrite.")
    if RunFolder(out).holds_run:
        raise InputError(f"{out} holds a single run. Choose another --out for the seeds.")
    settings = replace(settings, players=settings.players or (rules.num_players,))
    rules = rules.replace(num_players=settings.players[0])
    runs = []
    for seed in range(settings.seed, settings.seed + whole_number("seeds", seeds, 1, MAX_SEEDS)):
        folder, own = RunFolder(out / f"seed-{seed}"), replace(settings, seed=seed)
        if resume and folder.holds_run:
            trainer.check_same_run(folder, own, rules)
        else:
            folder.check_free(overwrite)
        runs.append(_Run(own, rules, folder.path, resume and folder.holds_run, overwrite))
    if resume and not any(run.resume for run in runs):
        raise InputError(f"{out}: there are no runs of these seeds here to resume.")
    return runs


def _train(run: _Run, on_progress: Callable[[Progress], None] | None = None) -> Trained:
    return trainer.train(
        run.settings,
        run.rules,
        run.folder,
        resume=run.resume,
        overwrite=run.overwrite,
        on_progress=on_progress,
    )


def _train_in_child(_shared: None, run: _Run) -> Trained:
    """After Ctrl-C, a child saves its run and ends, so that it takes no further seed."""
    assert multiprocessing.parent_process()
    try:
        return _train(run, _SaveOnAnySignals())
    except KeyboardInterrupt:
        os._exit(1)


class _SaveOnAnySignals:
    """A child hears Ctrl-C from the terminal and again from its parent, but the trainer takes a
    second signal as an order to stop without saving. This lets only the first one through."""

    def __init__(self) -> None:
        self._trainers_handler: object = None
        self._heard = False

    def __call__(self, _progress: Progress) -> None:
        if self._trainers_handler is None:
            self._trainers_handler = signal.signal(signal.SIGINT, self._on_signal)
            signal.signal(signal.SIGTERM, self._on_signal)

    def _on_signal(self, *details: object) -> None:
        if not self._heard and callable(self._trainers_handler):
            self._heard = True
            self._trainers_handler(*details)


def _train_elsewhere(runs: list[_Run], agents: Cast, workers: Workers) -> Iterator[Trained]:
    folders = [RunFolder(run.folder) for run in runs]
    with contextlib.ExitStack() as locks:
        for folder in folders:
            locks.enter_context(folder.locked())
        sent = (
            (run, _read(folder, folder.saved_checkpoints()[-1:] if run.resume else []))
            for run, folder in zip(runs, folders, strict=True)
        )
        returned = workers.map(_train_on_worker, agents, sent)
        for run, folder, (trained, contents) in zip(runs, folders, returned, strict=True):
            if not run.resume:
                folder.check_free(run.overwrite)
                folder.clear()
            for name, content in contents.items():
                files.write_whole(folder.path / name, content)
            folder.remove_old_checkpoints()
            yield trained._replace(folder=folder.path)


def _train_on_worker(agents: Cast, sent: tuple[_Run, Files]) -> tuple[Trained, Files]:
    run, checkpoint = sent
    with _one_at_a_time, tempfile.TemporaryDirectory(prefix="batman-") as scratch:
        folder = RunFolder(scratch)
        folder.describe(run.settings, run.rules)
        for name, content in checkpoint.items():
            files.write_whole(folder.path / name, content)
        trained = trainer.train(run.settings, run.rules, scratch, resume=True, agents=agents)
        written = [path for path in folder.path.rglob("*") if path.is_file() and path.name != LOCK]
        # The description comes first: with it, a folder that is cut short can still be resumed.
        return trained, _read(folder, [folder.description, *written])


def _read(folder: RunFolder, paths: list[Path]) -> Files:
    return {path.relative_to(folder.path).as_posix(): path.read_bytes() for path in paths}
