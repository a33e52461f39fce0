"""A training run from start to end: update, measure, save."""

import contextlib
import dataclasses
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import threadpoolctl
import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from batman_env.agents.networks.agent_file import save_agent_file
from batman_env.errors import InputError
from batman_env.files import FilePath
from batman_env.game.rules import Rules
from batman_training import curve
from batman_training.cast import Cast
from batman_training.learner import Learner
from batman_training.run_folder import RunFolder
from batman_training.settings import Settings

MAY_CHANGE_ON_RESUME = ("seconds", "steps", "threads", "checkpoint_seconds", "yardstick_games")


class Progress(NamedTuple):
    share_done: float
    steps: int
    seconds: float
    points: list[curve.Point]  # those just added to the learning curve


class Trained(NamedTuple):
    folder: Path
    steps: int
    seconds: float


def train(
    settings: Settings,
    rules: Rules,
    out: FilePath,
    *,
    resume: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    agents: Cast | None = None,
) -> Trained:
    """Train in the run folder `out`. On resuming, the budget in `settings` is the run's total.

    Ctrl-C and SIGTERM save a checkpoint, and then raise `KeyboardInterrupt`.
    """
    settings = dataclasses.replace(settings, players=settings.players or (rules.num_players,))
    rules = rules.replace(num_players=settings.players[0])
    folder = RunFolder(out)
    if resume and overwrite:
        raise InputError("Choose one of --resume and --overwrite.")
    if resume:
        check_same_run(folder, settings, rules)
    elif not folder.holds_run:
        folder.check_free(overwrite)  # Leave no lock file in a folder that is not ours.

    with limited_threads(settings.threads):
        learner = Learner(settings, rules, agents)  # What is wrong shows before a file is touched.
        with folder.locked():
            if not resume:
                folder.check_free(overwrite)
                folder.clear()
            elif saved := folder.saved_checkpoints():
                learner.load(saved[-1])
            folder.describe(settings, rules)
            with _stop_requests() as stop, _tensorboard(learner, folder):
                _learn(learner, folder, stop, on_progress or (lambda _: None))
                _save(learner, folder)
    if stop.is_set():
        raise KeyboardInterrupt
    return Trained(folder.path, learner.steps, learner.seconds)


def _learn(
    learner: Learner, folder: RunFolder, stop: threading.Event, report: Callable[[Progress], None]
) -> None:
    saved_at, schedule = learner.seconds, curve.Schedule(learner)
    clock = time.perf_counter()
    while learner.share_done < 1 and not stop.is_set():
        learner.update()
        before, clock = clock, time.perf_counter()
        learner.seconds += clock - before

        points = schedule.measure() if schedule.is_due() else []
        _log(learner, points)
        if points:
            curve.write_table(learner.curve, folder.curve_table)
        report(Progress(learner.share_done, learner.steps, learner.seconds, points))
        if learner.seconds - saved_at >= learner.settings.checkpoint_seconds:
            _save(learner, folder)
            saved_at = learner.seconds


def _log(learner: Learner, points: list[curve.Point]) -> None:
    logger, episodes = learner.model.logger, learner.model.ep_info_buffer
    if episodes:
        logger.record("rollout/win_rate", np.mean([episode["r"] for episode in episodes]))
        logger.record("rollout/decisions_a_game", np.mean([episode["l"] for episode in episodes]))
    for point in points:
        logger.record(f"win_rate/{curve.label(point)}", point["win_rate"])
        logger.record(f"turn_limit/{curve.label(point)}", point["turn_limit"])
    logger.dump(learner.steps)


def _save(learner: Learner, folder: RunFolder) -> None:
    if not learner.steps:
        return
    learner.save(folder.checkpoint(learner.steps))
    folder.remove_old_checkpoints()
    settings = learner.settings
    notes = {"steps": learner.steps, "settings": settings.to_json()}
    save_agent_file(folder.agent, learner.network(), learner.rules, settings.players, notes)
    curve.write_table(learner.curve, folder.curve_table)
    curve.draw(learner.curve, folder.curve_picture)


def check_same_run(folder: RunFolder, settings: Settings, rules: Rules) -> None:
    old_settings, old_rules = folder.read()
    old, new = old_settings.to_json(), settings.to_json()
    changed = [name for name in new if new[name] != old[name] and name not in MAY_CHANGE_ON_RESUME]
    changed += old_rules.differences(rules)
    if changed:
        raise InputError(
            f"{folder.path} was started with another {' and '.join(changed)}. "
            f"On resuming, only these may change: {', '.join(MAY_CHANGE_ON_RESUME)}."
        )


@contextlib.contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """NumPy's own threads only get in the way on networks this small."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpoolctl.threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


@contextlib.contextmanager
def _tensorboard(learner: Learner, folder: RunFolder) -> Iterator[None]:
    logger = Logger(None, [TensorBoardOutputFormat(str(folder.tensorboard))])
    learner.model.set_logger(logger)
    try:
        yield
    finally:
        logger.close()


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """The first signal asks to stop after this update; a second one stops at once."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, on_signal) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
