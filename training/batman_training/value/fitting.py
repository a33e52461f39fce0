"""Fitting one value network to the newest examples, with torch."""

import contextlib
import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch.nn import functional

from batman_env.agents.value.facts import count_facts
from batman_env.agents.value.network import names_for

MEMORY = 200_000  # examples: enough to mix many tables into each batch
BATCH = 1024
LAST_RATE = 0.02  # as a share of the first


class Fitter:
    """Learns the network for `players` in `weights`, and leaves the others as they are."""

    def __init__(self, weights: Mapping[str, np.ndarray], players: int, seed: int) -> None:
        self._others = dict(weights)
        names = names_for(players)
        self._own = {name: torch.tensor(weights[name], requires_grad=True) for name in names}
        self._optimizer = torch.optim.Adam(self._own.values(), betas=(0.9, 0.99), fused=True)
        self._facts = torch.empty(MEMORY, count_facts(players))
        self._targets = torch.empty(MEMORY, players + 1)
        self._rng = np.random.default_rng(seed)
        self.examples = 0

    def weights(self) -> dict[str, np.ndarray]:
        return self._others | {name: each.detach().numpy() for name, each in self._own.items()}

    def learn(self, facts: np.ndarray, targets: np.ndarray, reuse: float, rate: float) -> None:
        """Remember the examples, and learn from `reuse` times as many, drawn from memory."""
        facts, targets = facts[-MEMORY:], targets[-MEMORY:]
        places = torch.arange(self.examples, self.examples + len(facts)) % MEMORY
        self._facts.index_copy_(0, places, torch.from_numpy(facts))
        self._targets.index_copy_(0, places, torch.from_numpy(targets))
        self.examples += len(facts)
        self._optimizer.param_groups[0]["lr"] = rate
        for _ in range(int(len(facts) * reuse / BATCH + self._rng.random())):
            batch = torch.from_numpy(self._rng.integers(min(self.examples, MEMORY), size=BATCH))
            logits = self._logits(self._facts.index_select(0, batch))
            # A target is a noisy estimate of the chances: it sums to 1, but may lie outside 0 to 1.
            targets_now = self._targets.index_select(0, batch)
            loss = functional.mse_loss(logits.T.softmax(0), targets_now.T)
            self._optimizer.zero_grad()
            loss.backward()
            self._optimizer.step()

    def _logits(self, facts: torch.Tensor) -> torch.Tensor:
        w1, b1, w2, b2, w3, b3 = self._own.values()
        hidden = functional.linear(facts, w1, b1).relu_()
        return functional.linear(functional.linear(hidden, w2, b2).relu_(), w3, b3)


@contextlib.contextmanager
def flushing_denormals() -> Iterator[None]:
    """The tiny gradients of dead units would otherwise slow everything down."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def fading(first: float, share_done: float) -> float:
    """From `first` down to a small share of it, along half a cosine."""
    return first * (LAST_RATE + (1 - LAST_RATE) * (1 + math.cos(math.pi * share_done)) / 2)
