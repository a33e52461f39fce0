"""Reading files as people save them, and writing files whole or not at all."""

import codecs
import json
import os
import secrets
import tomllib
from pathlib import Path
from typing import Any

from batman_env.errors import InputError

FilePath = str | os.PathLike[str]

MAX_TOML_BYTES = 256 * 1024
MAX_JSON_BYTES = 64 * 1024 * 1024


def read_bytes(path: FilePath, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}.") from None
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit:,} bytes.")
    return data


def read_text(path: FilePath, limit: int) -> str:
    """UTF-8 or UTF-16, with or without a BOM, with any line ends."""
    data = read_bytes(path, limit)
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return plain_text(data.decode("utf-16" if utf16 else "utf-8"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text (byte {error.start}).") from None


def plain_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse_toml(text: str, source: FilePath) -> dict[str, Any]:
    if len(text) > MAX_TOML_BYTES:
        raise InputError(f"{source}: larger than the limit of {MAX_TOML_BYTES:,} bytes.")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{source}: nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{source}: not valid TOML: {error}.") from None


def parse_json(text: str, source: FilePath) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{source}: nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{source}: not valid JSON: {error}.") from None


def read_toml(path: FilePath) -> dict[str, Any]:
    return parse_toml(read_text(path, MAX_TOML_BYTES), path)


def read_json(path: FilePath) -> Any:
    return parse_json(read_text(path, MAX_JSON_BYTES), path)


def write_whole(path: FilePath, content: str | bytes) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb") as file:
            file.write(content.encode("utf-8") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: FilePath, data: Any) -> None:
    write_whole(path, json.dumps(data, indent=1) + "\n")
