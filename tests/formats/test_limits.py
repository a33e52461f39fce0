"""The stated limits: up to one everything works, and past it the refusal is cheap."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from batman_env import Board, Game, Rules, files


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps on a process")
@pytest.mark.heavy
def test_past_a_limit_the_refusal_is_short_and_fits_a_cap_on_memory_and_time(tmp_path):
    command = [sys.executable, "-m", "tests.formats.past_limits", str(tmp_path)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert len(report["refusals"]) > 25
    for cause, message in report["refusals"]:
        assert cause in message and len(message) < 500

    assert report["failed_write"] == str(tmp_path / "kept")
    assert (tmp_path / "kept").read_text() == "old"
    assert not list(tmp_path.glob(".*"))
    for large in ("huge", "game.json"):
        (tmp_path / large).unlink()


def test_nesting_up_to_the_limit_is_read():
    assert files.parse_json("[" * 32 + "]" * 32, "deep.json")
    assert files.parse_toml("a." * 31 + "a = 1.5", "deep.toml")
    assert files.parse_toml(f"a = {[0.5] * 99} # {'.' * 99}", "dots.toml")


def test_the_longest_corridor_is_played():
    board = Board.from_text(f'sidewalk = "1234{"o" * 1019}B"')
    game = Game(Rules(board=board), 0, first_player=3)
    assert game.legal_actions() == list(range(3, 4 + game.roll))


def test_the_most_links_are_played():
    corridor = f'sidewalk = "1234{"o" * 1019}B"\n'
    links = [[start, space] for start in range(5) for space in range(5, 1024)][:4096]
    game = Game(Rules(board=Board.from_text(f"{corridor}links = {links}")), 0)
    assert len(game.legal_actions()) == 1024 - 3


@pytest.mark.heavy
def test_the_longest_record_opens_however_it_is_saved(tmp_path):
    game = Game(Rules(2, max_turns=100_000), 0)
    while not game.is_over:
        game.play(game.positions[game.player])
    text = json.dumps(game.record(), indent=4).replace("\n", "\r\n")
    (tmp_path / "long.json").write_bytes(text.encode("utf-16"))
    assert len(game.history) == 200_000
    assert Game.from_record(files.read_json(tmp_path / "long.json")).result == game.result
