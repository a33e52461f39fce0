"""`batman train` and its run folder. What can go wrong with a process is tried on a real one."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

from batman_cli.main import main
from batman_env import Rules, load_agent
from batman_env.game.config import read_config
from batman_training.run_folder import RunFolder
from batman_training.settings import Settings

ROOT = Path(__file__).parents[2]
SMALL = ["--set=games=16", "--set=rollout_steps=8", "--set=batch_size=64", "--max-turns=60"]
SMALL += ["--set=yardstick_games=4"]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def train(tmp_path, capsys):
    """Runs the command in this process, and returns its exit code, output and errors."""

    def run(*words, small=SMALL):
        with pytest.raises(SystemExit) as exit_:
            main(["train", "--out", str(tmp_path / "run"), *small, *map(str, words)])
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path / "run")


@pytest.fixture
def start(folder):
    """Starts an endless run in another process."""
    started = []

    def start_run(*words, **options):
        command = [sys.executable, ROOT / "scripts/train.py", "--out", folder.path, *SMALL, *words]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start_run
    for process in started:
        process.kill()
        process.communicate()


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(folder):
    return {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


def test_a_run_leaves_its_settings_checkpoint_curve_log_and_agent(train, folder):
    code, out, _ = train("--players", 2, "--steps", 500, "--seed", 5, "--json")
    printed = json.loads(out)
    assert (code, printed["steps"]) == (0, 512)
    assert [(row["name"], row["games"]) for row in printed["results"]] == [
        ("random", 40),
        ("greedy", 40),
        ("trained", 40),
    ]
    settings, rules = folder.read()
    assert (settings.seed, settings.games, rules) == (5, 16, Rules(2, max_turns=60))
    assert folder.progress()[0] == load_agent(folder.path).notes["steps"] == 512
    assert Image.open(folder.curve_picture).width > 500
    assert folder.curve_table.read_text().splitlines()[-1].startswith("512,")
    (log,) = folder.tensorboard.iterdir()
    assert b"win_rate/greedy, 2 players" in log.read_bytes()


def test_a_run_is_replaced_only_when_asked_and_then_only_its_own_files(train, folder):
    train("--steps", 256)
    (folder.path / "notes.txt").write_text("mine")
    before = contents(folder)
    for words, cause in [
        (["--steps", 1], "already holds a run"),
        (["--overwrite", "--opponents", "gredy"], "Did you mean 'greedy'"),
        (["--overwrite", "--resume"], "one of"),
        (["--resume", "--seed", 9], "another seed"),
        (["--resume", "--no-climb-up"], "another climb_up"),
    ]:
        code, _, errors = train(*words)
        assert code == 2 and cause in errors
        assert contents(folder) == before
    assert train("--steps", 1, "--overwrite")[0] == 0
    assert folder.progress()[0] == 128
    assert (folder.path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["thesis.txt", "run.json"])
def test_a_folder_of_other_files_is_left_alone(train, folder, name):
    folder.path.mkdir()
    (folder.path / name).write_text("{}")
    assert train("--steps", 1, "--overwrite")[0] == 2
    assert (folder.path / name).read_text() == "{}"
    assert not folder.agent.exists()


def test_on_resuming_steps_are_the_total_and_seconds_are_more(train, folder):
    assert "no run here" in train("--resume")[2]
    train("--steps", 256, "--players", "2,3")
    assert "used its budget" in train("--resume", small=[])[2]
    train("--resume", "--steps", 384, small=[])
    assert folder.progress()[0] == 384
    train("--resume", "--seconds", 0.001, small=[])
    assert folder.progress()[0] == 512


def test_a_config_sets_rules_and_training_and_flags_override_it(train, folder, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("players = 3\nexplosions = 2\n[train]\nseconds = 999\nwidth = 8\nseed = 1\n")
    assert train("--config", config, "--steps", 1, "--seed", 2)[0] == 0
    settings, rules = folder.read()
    assert (settings.width, settings.seed, settings.seconds) == (8, 2, None)
    assert (rules.num_players, rules.explosions) == (3, 2)
    config.write_text("[train]\nwidht = 8\n")
    code, _, errors = train("--config", config)
    assert code == 2 and "config.toml" in errors and "Did you mean 'width'" in errors


def test_the_champions_config_is_the_one_that_trained_it():
    config = read_config(ROOT / "training/champion.toml")
    champion = load_agent("champion")
    assert Settings.from_json(config.train) == Settings.from_json(champion.notes["settings"])
    assert champion.notes["steps"] >= config.train["steps"]


def test_a_run_folder_of_version_1_resumes(train, folder):
    shutil.copytree(Path(__file__).parent / "samples/run-v1", folder.path)
    before = load_agent(folder.path).notes["steps"]
    assert train("--resume", "--steps", before + 128, small=[])[0] == 0
    assert folder.progress()[0] == before + 128


@posix_only
def test_a_killed_run_resumes_and_a_live_one_keeps_its_folder(train, start, folder):
    often = ["--set=checkpoint_seconds=0", "--set=snapshot_steps=1", "--opponents=self"]
    process = start("--seconds=9999", *often)
    wait_until(lambda: len(folder.saved_checkpoints()) >= 2, process)
    for flag in ("--resume", "--overwrite"):
        code, _, errors = train(flag, *often)
        assert code == 2 and "another run is training" in errors
    process.kill()  # It spends most of its time saving, so this is likely in mid-save.
    process.wait()

    steps = folder.progress()[0]
    load_agent(folder.path)
    code, _, errors = train("--resume", "--steps", steps + 128)
    assert code == 0 and f"Resuming from {steps:,} steps" in errors
    assert folder.progress()[0] == steps + 128
    assert not list(folder.path.rglob("*.partial"))


@posix_only
def test_ctrl_c_saves_first(start, folder):
    process = start("--seconds=9999", "--set=checkpoint_seconds=9999")
    wait_until(
        lambda: any(b"train/loss" in log.read_bytes() for log in folder.path.glob("t*/*")), process
    )
    assert not folder.saved_checkpoints()
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=200)[1]
    assert process.returncode == 130 and "--resume" in errors and "Traceback" not in errors
    assert folder.progress()[0] == load_agent(folder.path).notes["steps"] > 0


@posix_only
def test_a_disk_that_fills_up_costs_no_saved_file(train, start, folder):
    import resource

    train("--steps", 128)
    saved = {path: path.read_bytes() for path in (folder.agent, *folder.saved_checkpoints())}

    def files_stop_at_50_kb():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    process = start("--resume", "--steps=256", preexec_fn=files_stop_at_50_kb)
    errors = process.communicate(timeout=200)[1]
    assert process.returncode == 1 and "File too large" in errors and "Traceback" not in errors
    assert saved == {
        path: path.read_bytes() for path in (folder.agent, *folder.checkpoints.iterdir())
    }
