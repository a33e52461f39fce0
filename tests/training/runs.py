"""What the tests of `batman train` share."""

import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SMALL = ["--set=games=16", "--set=rollout_steps=8", "--set=batch_size=64", "--max-turns=60"]
SMALL += ["--set=yardstick_games=4"]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(folder):
    return {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


def tiny(**changes):
    from batman_training.settings import Settings

    small = {"games": 16, "rollout_steps": 8, "batch_size": 64, "yardstick_games": 4, "steps": 256}
    return Settings(**small | changes)
