"""The recipes that take a trained network, and games with their backs, out of this package."""

import numpy as np
import pytest
import torch
from scipy.special import softmax

from batman_env import batman_v2, load_agent
from tests.libraries.test_recipes import block_with
from tests.training.runs import ROOT


@pytest.mark.parametrize("name", ["champion", ROOT / "tests/agents/samples/tells-v2.safetensors"])
@pytest.mark.heavy
def test_the_onnx_file_gives_the_agents_probabilities(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"torch": torch}
    exec(block_with("torch.onnx.export").replace('"champion"', repr(str(name))), names)

    step = names["step"]
    wanted = softmax(load_agent(name).network.legal_logits(step.observation, step.action_mask), 1)
    assert names["probabilities"] == pytest.approx(wanted, abs=1e-4) and wanted.std() > 0.02
    fewer = {key: array[:5] for key, array in names["inputs"].items()}
    (again,) = names["onnxruntime"].InferenceSession("actor.onnx").run(None, fewer)
    assert np.allclose(again, wanted[:5], atol=1e-4)


def test_a_belief_models_labels_are_the_true_backs_which_its_inputs_lack():
    names = {"batman_v2": batman_v2}
    exec(block_with("master.actions_for"), names)
    inputs, labels, ends = (np.array(names[name]) for name in ("inputs", "labels", "ends"))
    layout = names["table"].observation_layout
    known, seen = inputs[..., layout["back_known"]], inputs[..., layout["back_emblem"]]
    assert (labels.sum(-1) == 11).all() and ends.any(0).mean() > 0.9
    assert np.array_equal(seen, labels * known) and 0 < known.mean() < 0.5
