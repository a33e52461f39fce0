"""Config files: the rules' options, and a `[train]` table. See `docs/formats.md`."""

from pathlib import Path
from typing import Any, NamedTuple

from batman_env import files
from batman_env.checks import is_whole
from batman_env.errors import InputError, brief, unknown
from batman_env.game.rules import OPTIONS, Rules

VERSION = 1


class Config(NamedTuple):
    options: dict[str, Any]  # only the rules' options that were given
    train: dict[str, Any]  # checked by the trainer
    source: Path | None = None

    @property
    def rules(self) -> Rules:
        return Rules(**self.options)


def read_config(path: files.FilePath) -> Config:
    content = files.read_toml(path)
    try:
        return _parse(content, Path(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(content: dict[str, Any], path: Path) -> Config:
    version = content.pop("version", VERSION)
    if not is_whole(version) or version != VERSION:
        raise InputError(f"this release reads configs of version {VERSION}, not {brief(version)}.")
    train, rules_table = content.pop("train", {}), content.pop("rules", {})
    for name, table in (("train", train), ("rules", rules_table)):
        if not isinstance(table, dict):
            raise InputError(f"{name} must be a table, [{name}], not {brief(table)}.")

    options: dict[str, Any] = {}
    for typed, value in (*content.items(), *rules_table.items()):
        name = "num_players" if typed == "players" else typed  # as the flag is spelt
        if name not in OPTIONS:
            raise unknown("option", typed, (*OPTIONS, "rules", "train", "version"))
        if name in options:
            raise InputError(f"{name} is given twice.")
        options[name] = value
    if isinstance(options.get("board"), str):
        options["board"] = path.parent / options["board"]
    Rules(**options)
    return Config(options, train, path)
