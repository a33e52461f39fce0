"""What must hold before a run goes on, and what is put aside so that nothing is lost."""

import contextlib
import shutil
import warnings
from dataclasses import replace
from pathlib import Path

from batman_env import files
from batman_env.agents.networks.agent_file import load_agent_file
from batman_env.agents.networks.tensor_file import format_of
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_training.settings import BY_RUN, USUAL, Settings
from batman_training.storage.checkpoint import Checkpoint
from batman_training.storage.run_folder import RunFolder

MAY_CHANGE = ("seconds", "steps", "threads", "device", "checkpoint_seconds", "yardstick_games")
OLD_LIVE_AGENT = "batman_training.stand_ins:"  # how version 1 of run.json named one


def with_its_own_defaults(settings: Settings, stored: Settings) -> Settings:
    """Some defaults depend on the budget and on the release. A run keeps those it began with."""
    names = [name for name in USUAL if _is_default(settings, name)]
    names += ["version"] * (settings.version is None)
    try:
        return replace(settings, **{name: getattr(stored, name) for name in names})
    except InputError:  # They do not fit the given settings, which `check_same_run` will name.
        return settings


def _is_default(settings: Settings, name: str) -> bool:
    try:
        return getattr(replace(settings, **{name: BY_RUN}), name) == getattr(settings, name)
    except InputError:
        return False


def check_same_run(
    folder: RunFolder, settings: Settings, rules: Rules, description: Path | None = None
) -> None:
    old_settings, old_rules = folder.read(description)
    old, new = old_settings.to_json(), settings.to_json()
    changed = [
        name
        for name in new
        if new[name] != old[name]
        and name not in MAY_CHANGE
        and OLD_LIVE_AGENT not in str(old[name])
    ]
    changed += old_rules.differences(rules)
    if changed:
        raise InputError(
            f"{folder.path} was started with another {' and '.join(changed)}. "
            f"On resuming, only these may change: {', '.join(MAY_CHANGE)}."
        )


def checkpoint_to_resume(folder: RunFolder) -> Checkpoint | None:
    """None for a run that had saved nothing. One that has lost its checkpoints is refused."""
    if format_of(folder.agent) == "batman-planner":
        raise InputError(
            f"{folder.path} holds a response of batman exploit. Go on with: "
            f"batman exploit AGENT --resume --out {folder.path}"
        )
    saved = folder.newest_checkpoint()
    trained = folder.agent.exists() or folder.model.exists()
    if saved is None and (trained or folder.saved_checkpoints()):
        advice = f"Train on from its agent with --from {folder.path} and another --out."
        raise InputError(
            f"{folder.path} has no checkpoint that can be read, so it cannot be resumed. "
            + (advice if trained else "Start it again with --overwrite.")
        )
    return saved


def put_newer_work_aside(folder: RunFolder, steps: int) -> None:
    """Keep what is newer than the checkpoint that the run goes on from."""
    damaged = [path for path in folder.saved_checkpoints() if path > folder.checkpoint(steps)]
    for path in damaged:
        kept = path.replace(path.with_suffix(".damaged"))
        warnings.warn(f"{path} cannot be read. It is kept as {kept.name}.", stacklevel=1)
    newer = folder.model if damaged and folder.model.exists() else None
    with contextlib.suppress(InputError, KeyError, TypeError):
        if load_agent_file(folder.agent, "").notes["steps"] > steps:
            newer = folder.agent
    if newer:
        names = (newer.with_stem(f"agent-before-resuming-{n}") for n in range(1, 10**6))
        kept = next(name for name in names if not name.exists())
        with files.replacing(kept) as copy, open(newer, "rb") as original:
            shutil.copyfileobj(original, copy)
        warnings.warn(
            f"The agent is newer than the checkpoint. It is kept as {kept}.", stacklevel=1
        )
