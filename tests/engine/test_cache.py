"""The cache of compiled code: never stale, and never needed. The tests copy the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import batman_env

SCORE = """
from batman_env.engine import one_game
from batman_env.engine.state import STATE
print(one_game.__file__)
memory = bytearray(STATE.itemsize)  # nobody holds a chip, and seat 0 is the captor
print(one_game.points(memory, 0), sum(one_game.points.stats.cache_hits.values()))
"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(
        Path(batman_env.__file__).parent, tmp_path / "batman_env", ignore=ignored
    )


def points_and_cache_hits(package, **changes):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | changes
    printed = subprocess.check_output(
        [sys.executable, "-c", SCORE], cwd=package.parent, env=environment, text=True
    )
    source, numbers = printed.splitlines()
    assert package in Path(source).resolve().parents
    return tuple(map(int, numbers.split()))


def test_an_edit_in_one_file_reaches_the_callers_in_others(package):
    assert points_and_cache_hits(package) == (5, 0)
    assert points_and_cache_hits(package) == (5, 1)
    state = package / "engine" / "state.py"
    text = state.read_text(encoding="utf-8")
    state.write_text(text.replace("PENGUIN_POINTS = 5", "PENGUIN_POINTS = 50"), encoding="utf-8")
    assert points_and_cache_hits(package) == (50, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not take its home from HOME")
def test_a_read_only_install_caches_at_home_or_goes_without(package, tmp_path):
    # A file in the folder's place stops root too, as permissions would not.
    (package / "engine" / "__pycache__").touch()
    (tmp_path / "no-home").touch()
    homeless = {"HOME": str(tmp_path / "no-home"), "XDG_CACHE_HOME": ""}
    assert points_and_cache_hits(package, **homeless) == (5, 0)
    at_home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": ""}
    assert points_and_cache_hits(package, **at_home) == (5, 0)
    assert points_and_cache_hits(package, **at_home) == (5, 1)
