"""All that `master` has learned, and its file. `docs/value.md` describes the file."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from batman_env.agents.networks.tensor_file import read_tensor_file, write_tensor_file
from batman_env.agents.planning.deciding import Brain
from batman_env.agents.planning.styles import LAPSE
from batman_env.agents.value.network import PLAYERS, ValueNetwork
from batman_env.agents.value.outlook import STYLES
from batman_env.errors import InputError
from batman_env.files import FilePath

FORMAT = "batman-planner"
VERSION = 1
MASTER_FILE = Path(__file__).with_name("master.safetensors")
TASTES_SHAPE = (len(PLAYERS), STYLES, 2, LAPSE + 1)


class Planner:
    """A value as the player sees it, and the styles by which it reads its rivals.

    `tastes` is by the number of players, by style, and then as `styles.py` describes. `priors` are
    the chances of the styles before any play. `notes` say how it was trained.
    """

    def __init__(
        self,
        value: ValueNetwork,
        tastes: np.ndarray,
        priors: np.ndarray,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.value, self.notes = value, dict(notes or {})
        self.tastes = np.array(tastes, np.float32, order="C")
        self.priors = np.array(priors, np.float32)
        if self.tastes.shape != TASTES_SHAPE or not (np.abs(self.tastes) < 1e4).all():
            raise InputError(f"tastes must be finite numbers of the shape {TASTES_SHAPE}.")
        if not (np.abs(self.tastes[..., LAPSE] - 0.5) <= 0.5).all():
            raise InputError("a style's chance of a lapse must lie between 0 and 1.")
        chances = self.priors.shape == (STYLES,) and self.priors.min() >= 0
        if not chances or not abs(self.priors.sum() - 1) < 1e-3:
            raise InputError(f"priors must be {STYLES} chances that add up to 1.")

    @classmethod
    def load(cls, path: FilePath) -> Self:
        tensors, notes = read_tensor_file(path, FORMAT, VERSION)
        tastes, priors = tensors.pop("tastes", np.zeros(0)), tensors.pop("priors", np.zeros(0))
        try:
            return cls(ValueNetwork(tensors), tastes, priors, notes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: FilePath) -> None:
        tensors = self.value.weights | {"tastes": self.tastes, "priors": self.priors}
        write_tensor_file(path, FORMAT, VERSION, tensors, self.notes)

    def brain(self, players: int) -> Brain:
        return self.value.layers(players), self.tastes[PLAYERS.index(players)], self.priors


@functools.cache
def shipped_planner() -> Planner:
    return Planner.load(MASTER_FILE)
