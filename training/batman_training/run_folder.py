"""The files of a training run. See `docs/training.md`."""

import contextlib
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import filelock

from batman_env import files
from batman_env.agents.loading import AGENT_FILE
from batman_env.agents.networks.tensor_file import read_tensor_file
from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules
from batman_training import learner
from batman_training.settings import Settings

FORMAT = "batman-run"
VERSION = 1
KEPT_CHECKPOINTS = 3
LOCK = ".lock"
LIBRARIES = ("batman-env", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")


class RunFolder:
    def __init__(self, path: files.FilePath) -> None:
        self.path = Path(path)
        self.description = self.path / "run.json"
        self.agent = self.path / AGENT_FILE
        self.curve_picture = self.path / "curve.png"
        self.curve_table = self.path / "curve.csv"
        self.checkpoints = self.path / "checkpoints"
        self.tensorboard = self.path / "tensorboard"

    @property
    def holds_run(self) -> bool:
        return self.description.is_file()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when the process ends, however it ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / LOCK)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"{self.path}: another run is training in this folder.") from None
        try:
            for folder in (self.path, self.checkpoints):  # What a killed run was writing.
                for partial in folder.glob(".*.partial"):
                    partial.unlink()
            yield
        finally:
            lock.release()

    def check_free(self, overwrite: bool) -> None:
        if self.holds_run:
            if not overwrite:
                raise InputError(
                    f"{self.path} already holds a run. Go on with --resume, replace it with "
                    "--overwrite, or choose another --out."
                )
            self.read()  # Another program's run.json is no licence to delete.
        elif self.path.exists():
            if not self.path.is_dir():
                raise InputError(f"{self.path} is a file, and a run needs a folder.")
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise InputError(
                    f"{self.path} holds other files, and no run. Choose another --out."
                )

    def clear(self) -> None:
        """Remove what a run writes, and nothing else."""
        for file in (self.agent, self.curve_picture, self.curve_table, *self.saved_checkpoints()):
            file.unlink(missing_ok=True)
        shutil.rmtree(self.tensorboard, ignore_errors=True)

    def describe(self, settings: Settings, rules: Rules) -> None:
        description = {
            "format": FORMAT,
            "version": VERSION,
            "rules": rules.to_json(),
            "settings": settings.to_json(),
            "versions": {name: metadata.version(name) for name in LIBRARIES},
        }
        files.write_json(self.description, description)

    def read(self) -> tuple[Settings, Rules]:
        if not self.holds_run:
            raise InputError(f"{self.path}: there is no run here to resume.")
        data = files.read_json(self.description)
        try:
            if not isinstance(data, dict) or data.get("format") != FORMAT:
                raise InputError("not the description of a batman-env run.")
            if data.get("version") != VERSION:
                found = brief(data.get("version"))
                raise InputError(f"this release reads runs of version {VERSION}, not {found}.")
            if not isinstance(data.get("settings"), dict):
                raise InputError("its settings are missing.")
            return Settings.from_json(data["settings"]), Rules.from_json(data.get("rules"))
        except InputError as error:
            raise InputError(f"{self.description}: {error}") from None

    def checkpoint(self, steps: int) -> Path:
        return self.checkpoints / f"{steps:015}.safetensors"

    def saved_checkpoints(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.checkpoints.glob("[0-9]" * 15 + ".safetensors"))

    def progress(self) -> tuple[int, float]:
        """The steps and the seconds of training that the last checkpoint holds."""
        saved = self.saved_checkpoints()
        facts = read_tensor_file(saved[-1], learner.FORMAT, learner.VERSION)[1] if saved else {}
        return facts.get("steps", 0), facts.get("seconds", 0.0)

    def remove_old_checkpoints(self) -> None:
        for file in self.saved_checkpoints()[:-KEPT_CHECKPOINTS]:
            file.unlink()
