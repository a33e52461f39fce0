"""The script of the suite's baselines, and the example that it trains with."""

import importlib
import sys
from pathlib import Path

import pytest
import torch
from torch.distributions import Categorical

from tests.libraries.examples import EXAMPLES, import_example


def test_the_examples_mirror_descent_has_the_papers_closed_form(monkeypatch):
    """With a uniform magnet, the best step is old ** (1 / (1 + ae)) * exp(e q / (1 + ae))."""
    torch_ppo = import_example("torch_ppo", monkeypatch)
    old, values = Categorical(torch.tensor([0.6, 0.3, 0.1])), torch.tensor([0.2, -0.1, 0.4])
    temperature, step = 0.1, 1 / torch_ppo.PROXIMITY
    logits = ((old.logits + step * values) / (1 + temperature * step)).requires_grad_()

    def slope(mmd):
        policy, before = Categorical(logits=logits.expand(3, 3)), old.logits.expand(3, 3)
        gains = torch_ppo.policy_gain(policy, before, torch.arange(3), values, temperature, mmd)
        return torch.autograd.grad(old.probs @ gains, logits)[0].abs().max()

    assert slope(mmd=True) < 1e-6 < 1e-3 < slope(mmd=False)


@pytest.mark.heavy
def test_a_stopped_run_goes_on_where_it_was(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES.parent / "scripts")
    baselines = importlib.import_module("baselines")
    words = "baselines --rows random mmd --tasks tiny-2 --steps 4096 --out"
    monkeypatch.setattr(sys, "argv", [*words.split(), str(tmp_path)])
    learn, learned = baselines.learn, []

    def stopping_once(row, task, steps, seed, run):
        learned.append(seed)
        if learned == [0, 1]:
            raise KeyboardInterrupt
        return learn(row, task, steps, seed, run)

    monkeypatch.setattr(baselines, "learn", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        baselines.main()
    baselines.main()
    assert learned == [0, 1, 1, 2]
    assert "Magnetic mirror descent, 4,096 steps" in capsys.readouterr().out
    plot = Path(tmp_path, "baselines.svg").read_text("utf-8")
    assert "the solver" in plot and "mathdefault" not in plot
