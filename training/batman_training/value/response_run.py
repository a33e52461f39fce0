"""A response's run folder. Its agent file is also its checkpoint."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from batman_env import files
from batman_env.agents.base import Agent
from batman_env.agents.planning.planner import Planner, shipped_planner
from batman_env.errors import InputError
from batman_env.evaluation.intervals import UNITS_A_WIN, Tally
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_training import curve
from batman_training.settings import Settings
from batman_training.stopping import stop_requests
from batman_training.storage import resuming
from batman_training.storage.run_folder import RunFolder
from batman_training.trainer import Progress, Trained, limited_threads
from batman_training.value.fitting import flushing_denormals
from batman_training.value.response import Response

POINTS = 10  # of the learning curve


def train_response(
    target: Agent,
    settings: Settings,
    rules: Rules,
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    on_progress: Callable[[Progress], None] | None,
) -> Trained:
    """Of the settings it uses the budget, the seed, and the opponent's name."""
    if resume:
        resuming.check_same_run(folder, settings, rules)
    else:
        folder.check_free(overwrite)
    files.check_writable(folder.description)
    with folder.locked(), limited_threads(settings.threads), stop_requests() as must_stop:
        if not resume:
            folder.check_free(overwrite)  # Another run may have come in between.
        run = _Run(target, settings, rules, folder, resume)
        with flushing_denormals():
            while run.share_done < 1 and not must_stop():
                run.update(on_progress)
        run.save()
        if must_stop():
            raise KeyboardInterrupt
    return Trained(folder.path, run.steps, run.seconds)


class _Run:
    def __init__(
        self, target: Agent, settings: Settings, rules: Rules, folder: RunFolder, resume: bool
    ) -> None:
        self._settings, self._rules, self._folder = settings, rules, folder
        start = Planner.load(folder.agent) if resume else shipped_planner()
        notes: dict[str, Any] = start.notes if resume else {"steps": 0, "seconds": 0, "curve": []}
        try:
            self.steps, self.seconds = int(notes["steps"]), float(notes["seconds"])
            self._curve = list(notes["curve"])
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{folder.agent} does not say how far its run had come.") from None
        seed = derive_seed(settings.seed, "response", self.steps) % 2**63
        self._response = Response(start, target, settings.opponents[0], rules, seed)
        self._is_written, self._saved_at = resume, self.seconds
        self._wins, self._point_at = Tally(), self.share_done

    @property
    def share_done(self) -> float:
        by_steps = self.steps / self._settings.steps if self._settings.steps else 0
        by_seconds = self.seconds / self._settings.seconds if self._settings.seconds else 0
        return min(max(by_steps, by_seconds), 1.0)

    def update(self, on_progress: Callable[[Progress], None] | None) -> None:
        left = self._settings.steps - self.steps if self._settings.steps else None
        if not self.steps:  # Compiling is not training, and must not use up the time.
            self._response.update(0.0, 1)
        started = time.perf_counter()
        steps, shares = self._response.update(self.share_done, left)
        self.steps, self.seconds = self.steps + steps, self.seconds + time.perf_counter() - started
        self._wins.add(np.rint(shares * UNITS_A_WIN))
        is_due = self.share_done == 1 or self.share_done - self._point_at >= 1 / POINTS
        points = [self._take_point()] if is_due else []
        if self.seconds - self._saved_at >= self._settings.checkpoint_seconds:
            self.save()
        if on_progress:
            on_progress(Progress(self.share_done, self.steps, self.seconds, points))

    def save(self) -> None:
        """An old run in the folder is replaced only once this one has learned something."""
        self._saved_at = self.seconds
        if self._is_written:
            self._write(self._folder)
        elif self.steps:
            with self._folder.replacing() as new:
                self._write(new)
            self._is_written = True

    def _write(self, folder: RunFolder) -> None:
        planner = self._response.planner
        notes = {"steps": self.steps, "seconds": self.seconds, "curve": self._curve}
        Planner(planner.value, planner.tastes, planner.priors, notes).save(folder.agent)
        folder.describe(self._settings, self._rules)
        try:
            curve.write_table(self._curve, folder.curve_table)
            curve.draw(self._curve, folder.curve_picture)
        except OSError as error:  # A spreadsheet may hold the file, and the agent is safe.
            warnings.warn(f"The learning curve was not updated: {error}", stacklevel=1)

    def _take_point(self) -> curve.Point:
        """From the games that it trained on since the last point, each new to it when played."""
        wins, self._wins, self._point_at = self._wins.rate(), Tally(), self.share_done
        where = self.steps, round(self.seconds, 2), self._rules.num_players
        found = self._settings.opponents[0], wins.games, wins.value, *wins.interval, "", "own"
        self._curve.append(dict(zip(curve.COLUMNS, (*where, *found), strict=True)))
        return self._curve[-1]
