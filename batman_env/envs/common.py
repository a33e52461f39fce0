"""What the environments share: their options, their spaces, and which game a reset starts."""

import difflib
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from batman_env.checks import one_of, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.game.game import Game, checked_first_player
from batman_env.game.records import read_record
from batman_env.game.rules import OPTIONS, Rules
from batman_env.game.seeds import checked_seed

RESET_OPTIONS = ("first_player", "record")
RENDER_OPTIONS = ("render_mode", "render_player")
LEARNER_OPTIONS = ("opponents", "seat")


def checked_rules(options: dict[str, Any], *others: str) -> Rules:
    """`others` are the environment's own options, since a misspelt name may be one of those."""
    for name in options:
        if name not in OPTIONS:
            raise unknown("option", name, (*OPTIONS, "illegal", "reward", *others))
    return Rules(**options)


def passes_illegal(illegal: object) -> bool:
    return one_of("illegal", illegal, ("raise", "pass")) == "pass"


def pays_points(reward: object) -> bool:
    return one_of("reward", reward, ("win", "points")) == "points"


def checked_seat(seat: object, rules: Rules) -> int | None:
    return None if seat is None else whole_number("seat", seat, 0, rules.num_players - 1)


def vector_space(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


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
        if name in (*OPTIONS, *LEARNER_OPTIONS, "illegal", "reward"):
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


class Dealer:
    """A reset with a seed starts that seed's game 0, and each reset without one the next game."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.seed = checked_seed(None)
        self.number = -1

    def next_game(self, seed: int | None, options: object) -> Game:
        first_player, record = read_reset_options(options, self.rules)
        seed, number = (self.seed, self.number + 1) if seed is None else (checked_seed(seed), 0)
        if record is None:
            game = Game(self.rules, seed, first_player=first_player, number=number)
        else:
            game = Game.from_record(record, seed, number=number)
        self.seed, self.number = seed, number
        return game
