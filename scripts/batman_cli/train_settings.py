"""From the flags of `batman train` to the settings and the rules of its run."""

import contextlib
import dataclasses
import tomllib
from pathlib import Path
from typing import Any

from batman_cli.console import say
from batman_cli.options import agent_names
from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules
from batman_training.settings import Settings
from batman_training.storage import RunFolder, check_same_run, checkpoint_to_resume

KINDS = {field.name: str(field.type) for field in dataclasses.fields(Settings)}


def parse_change(change: str) -> tuple[str, Any]:
    """`NAME=VALUE`, where the value is TOML, or else as people type it."""
    name, equals, text = map(str.strip, change.partition("="))
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {brief(change)}.")
    kind = KINDS.get(name, "")
    value = _parse_value(text, kind)
    if "tuple" in kind and value == text:
        items = agent_names([text if Path(text).exists() else text.strip("[]()")])
        return name, [_parse_value(item, kind) for item in items if item]
    return name, value


def _parse_value(text: str, kind: str) -> Any:
    value: Any = text  # A word needs no quotes.
    with contextlib.suppress(ValueError, RecursionError):
        value = tomllib.loads(f"value = {text}")["value"]
    if "None" in kind and text.lower() == "none":
        return None
    if "bool" in kind and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if "str" in kind:  # A run folder may be called 2024.
        return value if isinstance(value, str | list) else text
    if value == text:
        with contextlib.suppress(ValueError):
            value = float(text)  # TOML refuses .001 and 08.
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole and "int" in kind else value


def fresh(
    given: dict[str, Any], options: dict[str, Any], source: Path | None
) -> tuple[Settings, Rules]:
    if not given.get("players"):
        given = given | {"players": Rules(**options).num_players}
    try:
        settings = Settings.from_json(given)
    except InputError as error:
        raise InputError(f"In {source} or the flags: {error}" if source else str(error)) from None
    return settings, Rules(num_players=settings.players[0], **options)


def as_trained(
    out: Path, given: dict[str, Any] | None = None, options: dict[str, Any] | None = None
) -> tuple[Settings, Rules]:
    """A run's own settings and rules, with those given on top."""
    stored, rules = RunFolder(out).read()
    return Settings.from_json(stored.to_json() | (given or {})), rules.replace(**options or {})


def resumed(
    out: Path, given: dict[str, Any], options: dict[str, Any], more_seconds: float | None
) -> tuple[Settings, Rules]:
    """What a run goes on with. It tells the user how far the run has come."""
    folder, (settings, rules) = RunFolder(out), as_trained(out, given, options)
    check_same_run(folder, settings, rules)
    saved = checkpoint_to_resume(folder)
    steps_done, seconds_done = (saved.steps, saved.facts["seconds"]) if saved else (0, 0.0)
    if more_seconds is not None:
        settings = dataclasses.replace(settings, seconds=seconds_done + more_seconds)
    if settings.share_done(steps_done, seconds_done) == 1:
        say("This run has used its budget. To train on, give --seconds, or more --steps in all.")
    else:
        say(f"Resuming from {steps_done:,} steps.")
    return settings, rules
