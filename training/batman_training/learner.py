"""What the loop in `trainer.py` asks of a way of learning."""

import abc
from typing import Any

from stable_baselines3.common.logger import Logger

from batman_env.agents.protocols import Agent
from batman_env.game.rules import Rules
from batman_training.plan import Parts
from batman_training.settings import Settings
from batman_training.storage import Checkpoint, RunFolder


class Learner(abc.ABC):
    """It learns one update at a time. The loop keeps its clock, its curve and its files."""

    def __init__(self, settings: Settings, rules: Rules, parts: Parts) -> None:
        self.settings, self.rules, self.parts = settings, rules, parts
        self.seconds = 0.0  # spent training, over all the parts of a run
        self.curve: list[dict[str, Any]] = []
        self.wants_to_stop = False

    @property
    @abc.abstractmethod
    def steps(self) -> int: ...

    @property
    def share_done(self) -> float:
        return self.settings.share_done(self.steps, self.seconds)

    @property
    def notes(self) -> dict[str, Any]:
        """What its agent's file says of the run."""
        return {
            "steps": self.steps,
            "prior_knowledge": self.settings.prior_knowledge,
            "settings": self.settings.to_json(),
        }

    @abc.abstractmethod
    def update(self) -> None: ...

    @abc.abstractmethod
    def agent(self) -> Agent:
        """An agent that plays as the learner does now, and stays so."""

    @abc.abstractmethod
    def save_agent(self, folder: RunFolder) -> None: ...

    @abc.abstractmethod
    def checkpoint(self) -> Checkpoint: ...

    @abc.abstractmethod
    def restore(self, saved: Checkpoint, source: object = "The checkpoint") -> None: ...

    def log_to(self, logger: Logger) -> None:  # noqa: B027
        """The loop writes out, after each update, what the learner records here."""

    def end(self) -> None:  # noqa: B027
        """The run is over, and saved."""
