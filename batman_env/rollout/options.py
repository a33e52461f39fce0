"""The options that the environments share, and those of a reset."""

import difflib
import os
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from batman_env.checks import one_of
from batman_env.errors import InputError, brief, unknown
from batman_env.forms.form import FORM_OPTIONS, Form, lacking
from batman_env.game.batch import BATCH_OPTIONS, Batch
from batman_env.game.board import Board
from batman_env.game.game import checked_first_player
from batman_env.game.records import read_record
from batman_env.game.rules import RULE_KEYWORDS, Rules, checked_rules

RESET_OPTIONS = ("first_player", "record")
RENDER_OPTIONS = ("render_mode", "render_player")
LEARNER_OPTIONS = ("opponents", "seat")


class UnknownOptionError(InputError, TypeError):
    """TorchRL offers its own options, and tries again without them on Python's usual error."""


def form_and_rules(version: int, options: Mapping[str, Any], *others: str) -> tuple[Form, Rules]:
    """`others` are the environment's own options, since a misspelt name may be one of those."""
    left = dict(options)
    form = Form(version, **{name: left.pop(name) for name in FORM_OPTIONS if name in left})
    rules = left.pop("rules", None)
    for name in left:
        if name not in RULE_KEYWORDS:
            known = (*RULE_KEYWORDS, "rules", *(FORM_OPTIONS if version else ["reward"]), *others)
            advice = unknown("option", name, [each for each in known if each != name])
            raise UnknownOptionError(f"{advice} (Got an unexpected keyword argument {name!r}.)")
    return form, checked_rules(Rules.from_json(rules) if isinstance(rules, dict) else rules, left)


def plain_options(options: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """An environment's options with its `Rules` or `Board` as data, so that they survive JSON."""
    if not any(isinstance(value, Rules | Board | os.PathLike) for value in options.values()):
        return dict(options)
    plain = {name: value for name, value in options.items() if name not in RULE_KEYWORDS}
    if isinstance(plain.get("opponents"), os.PathLike):
        plain["opponents"] = os.fspath(plain["opponents"])
    return plain | {"rules": rules.to_json()}


def make_batch(version: int, size: int, seed: int | None, options: dict[str, Any]) -> Batch:
    own = {name: options.pop(name) for name in BATCH_OPTIONS if name in options}
    form, rules = form_and_rules(version, options, *BATCH_OPTIONS)
    return Batch(size, seed, form=form, rules=rules, **own)


class IllegalActions:
    """The option `illegal`, and the watch on a learner that seems not to know of the masks."""

    WATCHED = 1000  # of the first actions

    def __init__(self, illegal: object, version: int) -> None:
        self.mode = one_of("illegal", illegal, ("raise", "pass", "nearest"))
        if self.mode == "nearest" and version == 0:
            raise lacking(version, "illegal", illegal, 2)
        self.raises, self.nearest = self.mode == "raise", self.mode == "nearest"
        self.watching = self.mode == "pass" and version < 2
        self._actions = self._illegal = 0

    def count(self, actions: int, illegal: int) -> None:
        self._actions, self._illegal = self._actions + actions, self._illegal + illegal
        self.watching = self._actions < self.WATCHED
        if not self.watching and 2 * self._illegal > self._actions:
            warnings.warn(
                "Most of the learner's first thousand actions were illegal, and were played as "
                "staying put or as NO, so it may learn nothing. Give it the action mask, as "
                'MaskablePPO takes it, or use batman_v2 ("batman/Returns-v2"), where an illegal '
                "action heads for the space that it names.",
                stacklevel=4,
            )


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
        if name in (*RULE_KEYWORDS, *LEARNER_OPTIONS, *FORM_OPTIONS, "illegal", "rules"):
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
