import sys

import pytest

from tests.libraries.examples import check_training, import_example, watch_games

pytestmark = pytest.mark.heavy


def test_the_example_trains_with_masks_and_does_not_start_ray(monkeypatch, tmp_path, capsys):
    example = import_example("rllib_ppo", monkeypatch)
    ray = sys.modules["ray"]  # The example must be the first to import it.
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was about to start."))
    check_training(example, watch_games(monkeypatch), tmp_path / "agent.safetensors", capsys)
    assert not ray.is_initialized()
