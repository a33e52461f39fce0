"""The checkpoint file: all that a run needs to go on."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.networks.tensor_file import read_tensor_file, write_tensor_file
from batman_env.errors import InputError

FORMAT = "batman-checkpoint"
VERSION = 1
FACTS = {"steps": int, "seconds": int | float, "curve": list, "league": dict}


class Checkpoint(NamedTuple):
    tensors: dict[str, np.ndarray]  # under policy/, optimizer/INDEX/ and league/INDEX/
    facts: dict[str, Any]

    @staticmethod
    def read(path: Path) -> "Checkpoint":
        tensors, facts = read_tensor_file(path, FORMAT, VERSION, only_floats=False)
        for name, kind in FACTS.items():
            if not isinstance(facts.get(name), kind):
                raise InputError(f"{path}: its metadata has no valid {name!r}.")
        return Checkpoint(tensors, facts)

    def write(self, path: Path) -> None:
        contiguous = {name: np.array(part, order="C") for name, part in self.tensors.items()}
        write_tensor_file(path, FORMAT, VERSION, contiguous, self.facts)

    @property
    def steps(self) -> int:
        return self.facts["steps"]

    def under(self, prefix: str) -> dict[str, np.ndarray]:
        named = (name for name in self.tensors if name.startswith(prefix))
        return {name.removeprefix(prefix): self.tensors[name] for name in named}
