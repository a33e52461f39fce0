"""Safetensors files that name their format and version. Reading one never runs code."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from batman_env import files
from batman_env.errors import InputError, brief

MAX_BYTES = 512 * 1024 * 1024


def write_tensor_file(
    path: files.FilePath,
    format_name: str,
    version: int,
    tensors: Mapping[str, np.ndarray],
    facts: Mapping[str, Any],
) -> None:
    """Each of the `facts` becomes an entry of the file's metadata, as JSON."""
    metadata = {name: json.dumps(value) for name, value in facts.items()}
    metadata |= {"format": format_name, "version": str(version)}
    files.write_whole(path, safetensors.numpy.save(dict(tensors), metadata))


def read_tensor_file(
    path: files.FilePath, format_name: str, version: int, only_floats: bool = True
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The tensors and the facts, of a file of any version up to `version`, which is a fact too."""
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes.")
        with safetensors.safe_open(os.fspath(path), "np") as file:
            metadata = dict(file.metadata() or {})
            if metadata.pop("format", None) != format_name:
                raise InputError(f"{path}: a safetensors file, but not a {format_name} file.")
            found = metadata.get("version")
            if found not in [str(each) for each in range(1, version + 1)]:
                raise InputError(
                    f"{path}: this release reads {format_name} files up to version {version}, "
                    f"not {brief(found)}."
                )
            names = file.keys()
            for name in names:
                if only_floats and file.get_slice(name).get_dtype() != "F32":
                    raise InputError(f"{path}: the tensor {brief(name)} is not float32.")
            tensors = {name: np.array(file.get_tensor(name)) for name in names}
    except InputError:
        raise
    except (safetensors.SafetensorError, OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: not a readable {format_name} file ({error}).") from None
    return tensors, {name: files.parse_json(text, path) for name, text in metadata.items()}


def format_of(path: files.FilePath) -> str | None:
    """The format that a file names, or None if it names none or cannot be read."""
    try:
        with safetensors.safe_open(os.fspath(path), "np") as file:
            return (file.metadata() or {}).get("format")
    except (safetensors.SafetensorError, OSError, ValueError, TypeError):
        return None
