"""A value network's weights, and its file. `docs/value.md` describes the file."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from batman_env.agents.networks.tensor_file import read_tensor_file, write_tensor_file
from batman_env.agents.value.facts import count_facts
from batman_env.agents.value.layers import MAX_WIDTH, Layers, pack_layers
from batman_env.errors import InputError
from batman_env.files import FilePath

FORMAT = "batman-value"
VERSION = 1
SHIPPED_FILE = Path(__file__).with_name("value.safetensors")
PLAYERS = (2, 3, 4)
LAYERS = ("first", "second", "last")


class ValueNetwork:
    """One small network for each number of players.

    `weights` are shaped as torch's `Linear` has them, and named like `2.first.weight`. `notes` say
    how they were trained.
    """

    def __init__(
        self, weights: Mapping[str, np.ndarray], notes: Mapping[str, Any] | None = None
    ) -> None:
        self.weights = {name: np.array(array, np.float32) for name, array in weights.items()}
        self.notes = dict(notes or {})
        _check(self.weights)
        self._packed: dict[int, Layers] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.weights, self.notes)  # Packed layers would lose their alignment.

    def __repr__(self) -> str:
        return f"<ValueNetwork of {sum(map(np.size, self.weights.values())):,} weights>"

    @classmethod
    def untrained(cls, seed: int, widths: tuple[int, int] = (64, 64)) -> Self:
        """Random weights: a start for training, and a value that is bad on purpose."""
        rng, weights = np.random.default_rng(seed), {}
        for players in PLAYERS:
            sizes = (count_facts(players), *widths, players + 1)
            for layer, inputs, outputs in zip(LAYERS, sizes, sizes[1:], strict=False):
                weights[f"{players}.{layer}.weight"] = rng.normal(
                    0, inputs**-0.5, (outputs, inputs)
                )
                weights[f"{players}.{layer}.bias"] = np.zeros(outputs)
        return cls(weights)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        weights, facts = read_tensor_file(path, FORMAT, VERSION)
        try:
            return cls(weights, facts)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: FilePath) -> None:
        write_tensor_file(path, FORMAT, VERSION, self.weights, self.notes)

    def layers(self, players: int) -> Layers:
        """The network for so many players, as compiled code takes it."""
        if players not in self._packed:
            self._packed[players] = pack_layers([self.weights[n] for n in names_for(players)])
        return self._packed[players]


def names_for(players: int) -> list[str]:
    return [f"{players}.{layer}.{part}" for layer in LAYERS for part in ("weight", "bias")]


@functools.cache
def shipped_value() -> ValueNetwork:
    return ValueNetwork.load(SHIPPED_FILE)


def _check(weights: Mapping[str, np.ndarray]) -> None:
    """Compiled code checks no bounds, so every shape must fit."""
    names = {name for players in PLAYERS for name in names_for(players)}
    if weights.keys() != names:
        odd = sorted(weights.keys() ^ names)[:3]
        raise InputError(f"the weights do not make a value network: see {odd}.")
    for players in PLAYERS:
        inputs = count_facts(players)
        for layer in LAYERS:
            weight, bias = weights[f"{players}.{layer}.weight"], weights[f"{players}.{layer}.bias"]
            widths = (players + 1,) if layer == "last" else range(1, MAX_WIDTH + 1)
            if bias.ndim != 1 or len(bias) not in widths or weight.shape != (len(bias), inputs):
                raise InputError(f"{players}.{layer} has the shape {weight.shape}, which is wrong.")
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise InputError(f"{players}.{layer} holds numbers that are not finite.")
            inputs = len(bias)
