"""The files of a training run. See `docs/training.md`."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

import filelock

from batman_env import files
from batman_env.agents.loading import AGENT_FILE
from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules
from batman_training.settings import Settings
from batman_training.storage import replacing
from batman_training.storage.checkpoint import Checkpoint

FORMAT = "batman-run"
VERSIONS = (1, 2)  # The first has fewer settings, and learned in `batman_v0`.
KEPT_CHECKPOINTS = 3
LOCK = ".lock"
LIBRARIES = ("batman-env", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")


class RunFolder:
    def __init__(self, path: files.FilePath) -> None:
        self.path = Path(path)
        self.description = self.path / "run.json"
        self.successor = self.path / ".next-run.json"  # the run that a sweep will put here
        self.agent = self.path / AGENT_FILE
        self.model = self.path / "agent.zip"  # in its place, for a policy class of the user's
        self.curve_picture = self.path / "curve.png"
        self.curve_table = self.path / "curve.csv"
        self.checkpoints = self.path / "checkpoints"
        self.tensorboard = self.path / "tensorboard"

    @property
    def holds_run(self) -> bool:
        return os.path.isfile(self.description)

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
                for partial in folder.glob(".*." + "[0-9a-f]" * 8 + ".partial"):
                    partial.unlink()
            replacing.finish(self.path, self._own_files)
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

    def check_spares(self, agent: str) -> None:
        """Refuse a new run here if it would replace an agent that it needs."""
        for own in (self.path, *self._own_files()):
            with contextlib.suppress(OSError, ValueError):
                if os.path.samefile(agent, own):
                    break
        else:
            return
        raise InputError(
            f"The new run needs the agent {agent}, and would replace it. Choose another --out."
        )

    @contextlib.contextmanager
    def replacing(self, keep: Iterable[Path] = ()) -> Iterator["RunFolder"]:
        """Yields a folder to write a run in, which then takes this one's place. Lock it first."""
        with replacing.replacing_files(self.path, self._own_files, keep) as stage:
            yield RunFolder(stage)

    def describe(self, settings: Settings, rules: Rules, path: Path | None = None) -> None:
        description = {
            "format": FORMAT,
            "version": VERSIONS[-1],
            "rules": rules.to_json(),
            "settings": settings.to_json(),
            "versions": {name: metadata.version(name) for name in LIBRARIES},
        }
        files.write_json(path or self.description, description)

    def read(self, path: Path | None = None) -> tuple[Settings, Rules]:
        if replacing.is_unfinished(self.path):
            with self.locked():  # That finishes it.
                pass
        path = path or self.description
        if not path.is_file():
            raise InputError(f"{self.path}: there is no run here to resume.")
        data = files.read_json(path)
        try:
            if not isinstance(data, dict) or data.get("format") != FORMAT:
                raise InputError("not the description of a batman-env run.")
            if data.get("version") not in VERSIONS:
                found = brief(data.get("version"))
                raise InputError(
                    f"this release reads runs up to version {VERSIONS[-1]}, not {found}."
                )
            if not isinstance(data.get("settings"), dict):
                raise InputError("its settings are missing.")
            settings = data["settings"] | ({"version": 0} if data["version"] == 1 else {})
            return Settings.from_json(settings), Rules.from_json(data.get("rules"))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def checkpoint(self, steps: int) -> Path:
        return self.checkpoints / f"{steps:015}.safetensors"

    def saved_checkpoints(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.checkpoints.glob("[0-9]" * 15 + ".safetensors"))

    def newest_checkpoint(self) -> Checkpoint | None:
        """Of those that can be read."""
        for path in reversed(self.saved_checkpoints()):
            with contextlib.suppress(InputError):
                return Checkpoint.read(path)
        return None

    def progress(self) -> tuple[int, float]:
        """The steps and the seconds of training that the newest checkpoint holds."""
        saved = self.newest_checkpoint()
        return (saved.steps, saved.facts["seconds"]) if saved else (0, 0.0)

    def remove_old_checkpoints(self) -> None:
        for file in self.saved_checkpoints()[:-KEPT_CHECKPOINTS]:
            file.unlink()

    def logs(self) -> list[Path]:
        return [path for path in self.tensorboard.glob("events.out.tfevents.*") if path.is_file()]

    def _own_files(self) -> list[Path]:
        """What a run writes, and nothing else."""
        own = [self.agent, self.curve_picture, self.curve_table, self.successor]
        with contextlib.suppress(InputError, LookupError, TypeError):
            if files.read_json(self.description)["settings"]["policy"]:
                own.append(self.model)
        return own + self.saved_checkpoints() + self.logs()
