import pytest

from tests.libraries.examples import check_training, import_example, watch_games

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("name", ["torchrl_ppo", "tianshou_ppo"])
def test_the_example_trains_with_masks(name, monkeypatch, tmp_path, capsys):
    example = import_example(name, monkeypatch)
    check_training(example, watch_games(monkeypatch), tmp_path / "agent.safetensors", capsys)
