"""A response to one agent: `master`, with a style fitted to that agent, trained on against it."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from batman_env import files
from batman_env.agents.planning.master import MasterAgent, Planner, shipped_planner
from batman_env.agents.protocols import Agent, plays_batches
from batman_env.agents.scripted import ScriptedAgent
from batman_env.agents.value.features import STYLES
from batman_env.agents.value.network import PLAYERS, ValueNetwork
from batman_env.errors import InputError
from batman_env.evaluation.statistics import UNITS_A_WIN, Tally
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_training import curve, storage
from batman_training.settings import Settings
from batman_training.storage import RunFolder
from batman_training.trainer import Progress, Trained, limited_threads, stop_requests
from batman_training.value.examples import players_examples
from batman_training.value.fitting import (
    MOST_DECISIONS,
    Choices,
    Fitter,
    choices_of,
    decay,
    fit_style,
    flushing_denormals,
    joined,
    log_loss,
)
from batman_training.value.recipes import play_table

LEARNING_RATE = 0.0005  # lower than master's, whose skill it must not lose
WARM_UP = 100_000  # examples; the first few would be learned by heart
NOISE, TD_LAMBDA, REUSE = 0.0006, 0.6, 3
FIRST_FIT = 2000  # decisions of the target; the style is fitted again at four times as many
SURE_PRIOR = 0.98  # It knows whom it plays, but may be seated with anybody later.
POINTS = 10  # of the learning curve


class Response:
    """`planner` is the response so far. Each `update` plays one table, and learns from it."""

    def __init__(self, planner: Planner, target: Agent, name: str, rules: Rules, seed: int) -> None:
        self.planner, self._target, self._name, self._rules = planner, target, name, rules
        self._rng = np.random.default_rng(seed)
        self._fitter = Fitter(planner.value.weights, rules.num_players, seed)
        self._games = 256 if plays_batches(target) or isinstance(target, ScriptedAgent) else 16
        self._studied: list[Choices] = []
        self._next_fit = FIRST_FIT if planner.priors.max() < SURE_PRIOR - 0.01 else MOST_DECISIONS

    def update(self, share_done: float, most_steps: int | None) -> tuple[int, np.ndarray]:
        """Returns how many decisions it learned from, and its share of the win in each game."""
        players = self._rules.num_players
        games = min(self._games, 1 + most_steps // 4) if most_steps else self._games
        seats = self._rng.integers(players, size=games)
        seating = (np.arange(players) != seats[:, None]).astype(np.int64)
        agents = [MasterAgent(self.planner, noise=NOISE), self._target]
        arena = play_table(self._rules, agents, seating, self._rng, ["the response", self._name])

        features, targets = players_examples(arena, 0, self.planner, TD_LAMBDA)
        rate = decay(LEARNING_RATE, share_done) * min(self._fitter.examples / WARM_UP, 1)
        self._fitter.learn(features[:most_steps], targets[:most_steps], REUSE, rate)
        styles, priors = self.planner.styles, self.planner.priors
        self.planner = Planner(ValueNetwork(self._fitter.weights()), styles, priors)
        if self._next_fit:
            self._study(choices_of(arena, 1))
        return max(len(features[:most_steps]), 1), arena.earned(seats)

    def _study(self, choices: Choices) -> None:
        """The target's own style replaces the one most like it, which the value already knows."""
        self._studied.append(choices)
        count = sum(len(each.chosen) for each in self._studied)
        if count < self._next_fit:
            return
        self._next_fit = min(4 * count, MOST_DECISIONS) if count < MOST_DECISIONS else 0
        choices = joined(self._studied)
        styles = self.planner.styles[PLAYERS.index(self._rules.num_players)]
        nearest = int(np.argmin([log_loss(choices, style) for style in styles]))
        styles[nearest] = fit_style(choices)
        self.planner.priors[:] = (1 - SURE_PRIOR) / (STYLES - 1)
        self.planner.priors[nearest] = SURE_PRIOR


def train_response(
    target: Agent,
    settings: Settings,
    rules: Rules,
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    on_progress: Callable[[Progress], None] | None,
) -> Trained:
    """Train in a run folder, whose agent file is also its checkpoint.

    Of the settings it uses the budget, the seed, and the opponent's name.
    """
    if resume:
        storage.check_same_run(folder, settings, rules)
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
        Planner(planner.value, planner.styles, planner.priors, notes).save(folder.agent)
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
