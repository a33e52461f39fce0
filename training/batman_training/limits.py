"""What each training setting may be."""

import os
from typing import Any

from batman_env.errors import InputError, brief

MAX_ROLLOUT = 1 << 21
WHOLE: dict[str, tuple[int, int | None]] = {
    "steps": (1, 10**15),
    "seed": (0, None),
    "threads": (1, 256),
    "width": (1, 2048),
    "depth": (1, 16),
    "imitation_steps": (0, 10**9),
    "games": (1, 1 << 16),
    "rollout_steps": (1, 1 << 16),
    "batch_size": (2, MAX_ROLLOUT),
    "epochs": (1, 100),
    "snapshots": (1, 64),
    "snapshot_steps": (1, None),
    "yardstick_games": (1, 1_000_000),
}
REAL = {
    "seconds": (0.001, 1e9),
    "learning_rate": (0.0, 1.0),
    "final_learning_rate": (0.0, 1.0),
    "gamma": (0.0, 1.0),
    "gae_lambda": (0.0, 1.0),
    "clip_range": (0.001, 10.0),
    "entropy_bonus": (0.0, 10.0),
    "shaping": (0.0, 100.0),
    "baseline_share": (0.0, 1.0),
    "checkpoint_seconds": (0.0, 1e9),
}


def real_number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {brief(value)}.")
    return float(value)


def text(name: str, value: object) -> str:
    found = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(found, str) or not found:
        raise InputError(f"{name} must be a name, not {brief(value)}.")
    return found


def listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def agent_names(name: str, value: object) -> tuple[str, ...]:
    names = tuple(os.fspath(n) if isinstance(n, os.PathLike) else n for n in listed(value))
    if not names or not all(isinstance(each, str) for each in names):
        raise InputError(f"{name} must name one agent or more, not {brief(value)}.")
    return names
