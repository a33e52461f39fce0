"""A command that has to compile says so, apart from its results."""

import json
import os
import subprocess
import sys

import pytest


@pytest.mark.heavy
def test_only_the_run_that_compiles_says_so(tmp_path):
    command = [sys.executable, "-m", "batman_cli", "evaluate", "random", "--games=4", "--json"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert first.stderr.count("Compiling") == 1
    assert second.stderr == ""
    assert json.loads(first.stdout)["win_rate"] == json.loads(second.stdout)["win_rate"]
