"""Writing a run as it goes: its checkpoints, its agent, its curve and its log."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from batman_env import files
from batman_env.agents.networks.agent_file import save_agent_file
from batman_training import curve
from batman_training.learner import Learner
from batman_training.storage.run_folder import RunFolder


class Saver:
    """An old run in the folder stays whole until the new one has its first checkpoint."""

    def __init__(self, learner: Learner, folder: RunFolder, replaces: bool) -> None:
        self._learner, self._folder = learner, folder
        self.replaces = replaces
        self._old_logs = set(folder.logs())
        self._warned: set[str] = set()
        if not replaces:
            folder.describe(learner.settings, learner.rules)

    @contextlib.contextmanager
    def logging(self) -> Iterator[None]:
        with files.naming(self._folder.tensorboard):
            logger = Logger(None, [TensorBoardOutputFormat(str(self._folder.tensorboard))])
        self._learner.model.set_logger(logger)
        try:
            yield
        finally:
            self._try(logger.close)
            for log in set(self._folder.logs()) - self._old_logs if self.replaces else ():
                self._try(log.unlink)

    def log(self, points: list[curve.Point]) -> None:
        model = self._learner.model
        logger, episodes = model.logger, model.ep_info_buffer
        if episodes:
            name = "win_rate" if self._learner.settings.reward == "win" else "return"
            logger.record(f"rollout/{name}", np.mean([each["r"] for each in episodes]))
            logger.record("rollout/decisions_a_game", np.mean([each["l"] for each in episodes]))
        for point in points:
            logger.record(f"win_rate/{curve.label(point)}", point["win_rate"])
            logger.record(f"turn_limit/{curve.label(point)}", point["turn_limit"])
        with files.naming(self._folder.tensorboard):
            logger.dump(self._learner.steps)
        if points and not self.replaces:
            self._try(lambda: curve.write_table(self._learner.curve, self._folder.curve_table))

    def save(self) -> None:
        learner, folder = self._learner, self._folder
        if self.replaces:
            with folder.replacing(keep=set(folder.logs()) - self._old_logs) as new:
                new.describe(learner.settings, learner.rules)
                self._save_work(new)
            self.replaces = False
        else:
            self._save_work(folder)
        self._try(folder.remove_old_checkpoints)
        self._try(lambda: curve.write_table(learner.curve, folder.curve_table))
        self._try(lambda: curve.draw(learner.curve, folder.curve_picture))

    def _save_work(self, folder: RunFolder) -> None:
        learner, settings = self._learner, self._learner.settings
        network = learner.network()  # Weights that are not finite must replace nothing.
        learner.checkpoint().write(folder.checkpoint(learner.steps))
        if settings.policy:
            model = io.BytesIO()
            learner.model.save(model)
            files.write_whole(folder.model, model.getvalue())
        else:
            notes = {"steps": learner.steps, "settings": settings.to_json()}
            save_agent_file(
                folder.agent, network, learner.rules, settings.players, notes, settings.form
            )

    def _try(self, step: Callable[[], None]) -> None:
        """For what a run can do without, such as a table that a spreadsheet holds open."""
        try:
            step()
        except OSError as error:
            message = f"{error.filename}: {error.strerror}. The run does not depend on it."
            if message not in self._warned:
                self._warned.add(message)
                warnings.warn(message, stacklevel=1)
