"""The commands of a first session, in turn. `make test-oldest` runs them on the oldest releases."""

import json
import subprocess
import sys

import pytest

from tests.render.games import batman

pytestmark = pytest.mark.heavy


def test_from_a_board_to_a_replay(capsys, tmp_path, monkeypatch):
    def run(line):
        code, out, said = batman(capsys, *line.split())
        assert code == 0, said
        return out

    monkeypatch.chdir(tmp_path)
    rules = "--players 2 --board board-1.toml"
    run("board --generate 1 --out board.png")
    run(f"train {rules} --opponents random --steps 256 --out run")
    measured = run(f"evaluate run {rules} --games 8 --save-games games --report report --json")
    assert json.loads(measured)["games"] == 8
    assert "greedy" in run(f"tournament greedy random {rules} --games 8")
    assert "master" in run(f"evaluate master {rules} --games 4 --adjust-luck")
    run(f"replay {min(tmp_path.glob('games/game-*.json'))} --out game.html")
    assert "<svg" in (tmp_path / "game.html").read_text("utf-8")


def test_tensorboards_viewer_starts():
    subprocess.run([sys.executable, "-m", "tensorboard.main", "--version"], check=True)
