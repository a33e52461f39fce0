"""Ctrl-C and other signals, sent to real processes."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")

ROOT = Path(__file__).parents[2]
LONG = 180  # seconds, for a loaded machine that may have to compile first
SAVING = """
import sys
from batman_env.workers.pools import open_workers
from tests.evaluation.agents import save_when_stopped
with open_workers(2, patience=100) as workers:
    list(workers.map(save_when_stopped, sys.argv[1], "abcd"))
"""


def wait_until(condition):
    deadline = time.monotonic() + LONG
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def start():
    started = []

    def run(script, *words):
        command = [sys.executable, "-c", script, *map(str, words)]
        started.append(subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_tasks_under_way_save_their_work_and_no_other_begins(start, tmp_path, how):
    parent = start("import signal; signal.signal(2, signal.default_int_handler)" + SAVING, tmp_path)
    wait_until(lambda: len(list(tmp_path.glob("*.began"))) == 2)
    parent.send_signal(getattr(signal, how))
    parent.communicate(timeout=LONG)  # The pipe closes when the last child has ended.
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["a.began", "a.saved", "b.began", "b.saved"]
