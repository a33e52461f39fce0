"""The options that the environments share, and those of a reset."""

import difflib
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from batman_env.checks import one_of
from batman_env.errors import InputError, brief
from batman_env.forms.form import FORM_OPTIONS, Form
from batman_env.game.game import checked_first_player
from batman_env.game.records import read_record
from batman_env.game.rules import OPTIONS, Rules, checked_rules

RESET_OPTIONS = ("first_player", "record")
RENDER_OPTIONS = ("render_mode", "render_player")
LEARNER_OPTIONS = ("opponents", "seat")


def form_and_rules(version: int, options: Mapping[str, Any], *others: str) -> tuple[Form, Rules]:
    """`others` are the environment's own options, since a misspelt name may be one of those."""
    left = dict(options)
    form = Form(version, **{name: left.pop(name) for name in FORM_OPTIONS if name in left})
    known = (*(FORM_OPTIONS if version else ["reward"]), *others)
    return form, checked_rules(left.pop("rules", None), left, known)


def passes_illegal(illegal: object) -> bool:
    return one_of("illegal", illegal, ("raise", "pass")) == "pass"


class ResetOptions(NamedTuple):
    first_player: int | None = None
    record: Any = None


def read_reset_options(options: object, rules: Rules) -> ResetOptions:
    if options is None:
        return ResetOptions()
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict, not {brief(options)}.")
    # PettingZoo wants unknown options ignored, so only those that look like mistakes get a word.
    for name in options:
        if not isinstance(name, str) or name in RESET_OPTIONS:
            continue
        if name in (*OPTIONS, *LEARNER_OPTIONS, *FORM_OPTIONS, "illegal", "rules"):
            hint = "Give it to the environment."
        elif nearest := difflib.get_close_matches(name[:100], RESET_OPTIONS, n=1):
            hint = f"Did you mean {nearest[0]!r}?"
        else:
            continue
        warnings.warn(f"reset() ignores the option {name!r}. {hint}", stacklevel=4)

    chosen = ResetOptions(options.get("first_player"), options.get("record"))
    checked_first_player(chosen.first_player, rules)
    if chosen.record is not None:
        if chosen.first_player is not None:
            raise InputError("Give first_player or record, not both: a record has its own.")
        differences = read_record(chosen.record)[0].differences(rules)
        if differences:
            raise InputError(f"The record's rules differ from these in {', '.join(differences)}.")
    return chosen
