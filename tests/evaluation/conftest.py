import json
from typing import NamedTuple

import numpy as np
import pytest

from batman_cli.main import main
from batman_env import Rules
from batman_env.agents.networks.files import save_agent_file
from batman_env.agents.networks.mlp import Mlp


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def batman(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *words):
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), *map(str, words)])
        return Ran(ended.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def network_file(tmp_path):
    """An untrained network for two players."""
    rules = Rules(2)
    shape = rules.num_actions, rules.observation_size
    weights = {
        "layers.0.weight": np.random.default_rng(0).normal(0, 0.1, shape),
        "layers.0.bias": np.zeros(rules.num_actions),
    }
    save_agent_file(tmp_path / "net.safetensors", Mlp(weights), rules)
    return tmp_path / "net.safetensors"


@pytest.fixture(autouse=True)
def small_reports(monkeypatch):
    """Judging games and drawing replays is most of a report's time."""
    monkeypatch.setattr("batman_env.evaluation.losses.MOST_EVENTS", 5000)
    monkeypatch.setattr("batman_env.evaluation.report.contents.REPLAYS_IN_ALL", 1)
