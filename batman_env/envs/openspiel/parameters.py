"""The rules' options as OpenSpiel's parameters, which can hold no None, no tuple and no comma."""

from collections.abc import Mapping
from typing import Any

from batman_env.errors import InputError, brief
from batman_env.game.rules import Rules

BY_THE_RULEBOOK = -1

DEFAULTS = Rules().options()
DEFAULTS["players"] = DEFAULTS.pop("num_players")
DEFAULTS["board"] = ""  # a file's path, or Gotham City
DEFAULTS["battle_die"] = "/".join(map(str, DEFAULTS["battle_die"]))
DEFAULTS["emblems_needed"] = BY_THE_RULEBOOK


def read_rules(params: Mapping[str, Any]) -> Rules:
    options = dict(params)
    options["num_players"] = options.pop("players")
    options["board"] = options["board"] or None
    if options["emblems_needed"] == BY_THE_RULEBOOK:
        options["emblems_needed"] = None
    try:
        options["battle_die"] = [int(count) for count in options["battle_die"].split("/")]
    except (AttributeError, ValueError):
        typed = brief(params["battle_die"])
        raise InputError(f'battle_die takes three counts like "3/2/1", not {typed}.') from None
    return Rules(**options)
