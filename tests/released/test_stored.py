"""What commit 686b1a4 stored still plays as it did, and its runs go on."""

import json
import shutil
from pathlib import Path

import pytest

from batman_env import load_agent
from tests.released import stored

SAMPLES = Path(__file__).with_name("samples")
GAMES = json.loads((SAMPLES / "games.json").read_text(encoding="utf-8"))


@pytest.fixture
def copies(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))


@pytest.mark.parametrize("name", stored.AGENTS)
def test_it_plays_the_same_games(name):
    assert stored.games_of(SAMPLES / name) == GAMES[name]


@pytest.mark.parametrize("name", ["league", "mlp"])
def test_a_run_resumes(copies, name):
    form = load_agent(name).form
    stored.batman("train", "--resume", "--out", name, "--steps=384")
    assert (load_agent(name).notes["steps"], load_agent(name).form) == (384, form)


def test_a_folder_of_seeds_resumes(copies):
    stored.batman(*stored.COMMANDS["seeds"], "--out=seeds", "--resume", "--steps=384")
    assert [load_agent(f"seeds/seed-{seed}").notes["steps"] for seed in (0, 1)] == [384, 384]


def test_a_run_with_a_policy_of_ones_own_resumes(copies):
    assert stored.train_own_policy("policy", 384, resume=True).steps == 384


def test_a_response_resumes(copies, capfd):
    stored.batman(*stored.COMMANDS["exploit"], "--out=exploit", "--resume", "--steps=700", "--json")
    assert json.loads(capfd.readouterr().out)["training"]["steps"] >= 700
