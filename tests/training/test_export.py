"""The recipe that takes a trained network out of this package."""

import numpy as np
import pytest
import torch
from scipy.special import softmax

from batman_env import batman_v1, load_agent
from tests.libraries.test_recipes import block_with
from tests.training.runs import ROOT


@pytest.mark.parametrize("name", ["champion", ROOT / "tests/agents/samples/tells-v2.safetensors"])
def test_the_onnx_file_gives_the_agents_probabilities(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batch, detective = batman_v1.batch(32, seed=0, num_players=2), load_agent("detective", 0)
    step = batch.reset()
    for _ in range(30):
        step = batch.step(detective.actions_for(batch))
    names = {"torch": torch, "batch": batch, "step": step}
    exec(block_with("torch.onnx.export").replace('"champion"', repr(str(name))), names)

    wanted = softmax(load_agent(name).network.legal_logits(step.observation, step.action_mask), 1)
    assert names["probabilities"] == pytest.approx(wanted, abs=1e-4) and wanted.std() > 0.02
    fewer = {key: array[:5] for key, array in names["inputs"].items()}
    (again,) = names["onnxruntime"].InferenceSession("actor.onnx").run(None, fewer)
    assert np.allclose(again, wanted[:5], atol=1e-4)
