"""The parts of a zip, read without carrying out any pickle."""

import base64
import contextlib
import io
import pickletools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from batman_env.errors import InputError
from batman_env.files import parse_json

MAX_BYTES = 512 * 1024 * 1024  # of one part of the zip, unpacked


class NeedsTrust(Exception):
    """Its message completes "The zip has ..."."""


def is_zip(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError:
        return False  # The reader of agent files says why.


@contextlib.contextmanager
def blaming(fault: str) -> Iterator[None]:
    """Zip files, torch and pickles each fail in many ways of their own."""
    try:
        yield
    except (InputError, NeedsTrust):
        raise
    except Exception as error:
        raise InputError(f"{fault} ({type(error).__name__}: {str(error)[:120]}).") from None


class Archive:
    """`data` is SB3's plain description of the model."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data: dict[str, Any] = parse_json(self._unpack("data").decode("utf-8"), "data")

    def tensors(self, part: str) -> Any:
        import torch

        packed = io.BytesIO(self._unpack(part))
        try:
            return torch.load(packed, map_location="cpu", weights_only=True)
        except Exception:
            # Torch's message advises turning its check off, which SB3's loader would not do either.
            raise InputError(f"its {part} is damaged, or holds more than weights.") from None

    def weights(self) -> dict[str, np.ndarray]:
        tensors = self.tensors("policy.pth")
        if sum(tensor.numel() for tensor in tensors.values()) > MAX_BYTES // 4:
            raise InputError(f"its weights are larger than the limit of {MAX_BYTES:,} bytes.")
        return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}

    def last_observations(self, size: int) -> np.ndarray:
        """What the model saw last, a row for each environment. There may be none."""
        dtype = np.dtype(self.data["observation_space"]["dtype"])
        try:
            # The numbers are the longest run of bytes among the pickle's instructions.
            pickled = base64.b64decode(self.data["_last_obs"][":serialized:"])
            values = [value for _, value, _ in pickletools.genops(pickled)]
            longest = max((each for each in values if isinstance(each, bytes | bytearray)), key=len)
            return np.frombuffer(longest, dtype).reshape(-1, size)
        except (KeyError, TypeError, ValueError):
            return np.empty((0, size), dtype)

    def _unpack(self, part: str) -> bytes:
        with zipfile.ZipFile(self.path) as archive, archive.open(part) as file:
            if archive.getinfo(part).file_size > MAX_BYTES:
                raise InputError(f"its {part} is larger than the limit of {MAX_BYTES:,} bytes.")
            return file.read(MAX_BYTES)
