"""Stable-Baselines3's `model.zip` as an agent."""

from pathlib import Path

from batman_env.agents.base import Agent
from batman_env.errors import InputError


def is_zip(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError:
        return False  # The reader of agent files says why.


def load_sb3_zip(path: Path, name: str, seed: int | None, *, sample: bool, trust: bool) -> Agent:
    raise InputError(f"{path}: zip files cannot be read yet.")
