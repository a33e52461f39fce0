"""What a model learned in, as far as its zip shows: the form, the rules and the wrappers.

The spaces of `batman_v1` carry a mark, which SB3 saves with them. An observation wrapper makes a
new observation space without it, but leaves the action space alone.
"""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.networks.sb3_zip.archive import Archive
from batman_env.engine.state import CHIPS
from batman_env.errors import InputError, brief
from batman_env.forms import v0
from batman_env.forms.form import V0, Form
from batman_env.game.rules import Rules

MARK_VERSION = 1
NUMBER = re.compile(r"-?(?:inf|\d[\d.e+-]*)")  # in an array as NumPy prints it
OWN_AGENT = "Wrap the model in an agent of your own (module:attribute)"


class Environment(NamedTuple):
    form: Form
    rules: Rules | None  # Version 0 does not record them.
    all_seats: bool  # whether it stepped through every seat's decisions
    size: int  # of one observation
    frames: int  # how many observations were stacked
    repeats_first: bool  # whether a game's first stack is filled with copies, or with zeros
    doubt: str | None  # what had to be assumed


def read_environment(archive: Archive) -> Environment:
    observations, actions = archive.data["observation_space"], archive.data["action_space"]
    if not (
        observations[":type:"].endswith(".Box'>")
        and len(observations["_shape"]) in (1, 2)
        and actions[":type:"].endswith(".Discrete'>")
        and str(actions.get("start", 0)) == "0"
    ):
        raise InputError("it did not learn on this game's flat vector and its discrete actions.")
    shape, outputs = observations["_shape"], int(actions["n"])
    inputs, mark = math.prod(shape), actions.get("batman") or observations.get("batman")
    form, rules = (V0, None) if mark is None else _read_mark(mark)
    size = _v0_size(inputs, outputs) if rules is None else form.on(rules).size
    if size is None:
        raise InputError(
            f"it reads {inputs} numbers and has {outputs} actions, which fits no board. It learned "
            f"another game, or a wrapper changed its spaces. {OWN_AGENT}."
        )
    if rules is not None and outputs != form.on(rules).num_actions:
        raise _wrapped(f"{outputs} actions, where the game has {form.on(rules).num_actions}")
    if inputs % size or (len(shape) == 2 and shape[1] != size):
        raise _wrapped(f"observations of shape {tuple(shape)}, where the game gives {size} numbers")

    seen = archive.last_observations(inputs).reshape(-1, inputs // size, size)
    _refuse_changed_numbers(archive, seen, form.on(rules).bounds if rules else v0.BOUNDS)
    repeats_first, doubt = _padding(seen, len(shape) == 2, counts_turns=form.version > 0)
    if mark and inputs == size and "batman" not in observations:
        doubt = "a wrapper replaced its observation space. It is given the game's own observations"
    all_seats = bool(mark) and mark.get("seats") == "all"
    return Environment(form, rules, all_seats, size, inputs // size, repeats_first, doubt)


def _read_mark(mark: dict[str, Any]) -> tuple[Form, Rules]:
    if mark["version"] != MARK_VERSION:
        raise InputError(
            f"it describes its environment in version {brief(mark['version'])} of that format, and "
            f"this release reads version {MARK_VERSION}. Upgrade batman-env."
        )
    return Form.from_json(mark["form"]), Rules.from_json(mark["rules"])


def _v0_size(inputs: int, outputs: int) -> int | None:
    """The size of an observation, on a board with so many actions, that `inputs` could stack."""
    spaces, usual = outputs - 2, Rules()
    circles = range(CHIPS, min(spaces, inputs) + 1)
    sizes = [sum(v0.part_sizes(spaces, count).values()) for count in reversed(circles)]
    if outputs == usual.num_actions:
        sizes.insert(0, usual.observation_size)
    return next((size for size in sizes if inputs % size == 0), None)


def _wrapped(what: str) -> InputError:
    return InputError(
        f"it learned through a wrapper that gave it {what}. The zip does not hold that wrapper. "
        f"{OWN_AGENT}."
    )


def _refuse_changed_numbers(archive: Archive, seen: np.ndarray, bounds: tuple[float, ...]) -> None:
    space, (low, high) = archive.data["observation_space"], bounds
    lows, highs = (set(map(float, NUMBER.findall(space[end]))) for end in ("low", "high"))
    between = f"The vector lies between {low:g} and {high:g}, and needs no scaling"
    if seen.dtype.kind != "f":
        raise _wrapped(f"observations of type {seen.dtype}")
    if (lows, highs) != ({low}, {high}):
        limits = f"{min(lows):g} to {max(highs):g}"
        raise InputError(
            f"it learned on observations from {limits}, so a wrapper such as NormalizeObservation "
            f"or RescaleObservation changed them, and the zip does not hold that wrapper. "
            f"{OWN_AGENT}, or train without it. {between}."
        )
    changed = not ((seen >= low) & (seen <= high)).all()
    if not archive.data.get("_last_original_obs"):  # Only VecNormalize leads SB3 to set this.
        if changed:
            raise _wrapped(f"numbers that are not between {low:g} and {high:g}")
    elif changed:
        raise InputError(
            "it learned on observations that VecNormalize changed, and the zip does not hold "
            f"those statistics. {OWN_AGENT}, or train with norm_obs=False. {between}."
        )
    elif not len(seen) and not _had_an_input_of_1(archive):
        raise InputError(
            "it learned under VecNormalize, and seems to have seen scaled observations, whose "
            f"statistics the zip does not hold. {OWN_AGENT}. If only the rewards were scaled, load "
            "the original with force_reset=False before you save it again."
        )


def _had_an_input_of_1(archive: Archive) -> bool:
    """Loading a model with an environment drops its last observations, but its optimiser tells.

    Some of the game's inputs are always 1, so their weights get the same gradients as the biases.
    VecNormalize turns a constant input into 0.
    """
    try:
        by_tensor = archive.tensors("policy.optimizer.pth")["state"].values()
        squares = [each.get("exp_avg_sq", each.get("square_avg")).numpy() for each in by_tensor]
        weights, biases = squares[:2]
        same = np.isclose(weights, biases[:, None], rtol=1e-3, atol=0)
    except (AttributeError, KeyError, ValueError):
        return False
    return bool(biases.any() and same.all(axis=0).any())


def _padding(seen: np.ndarray, by_gymnasium: bool, counts_turns: bool) -> tuple[bool, str | None]:
    """Whether a game's first observation fills the stack. Only a game that had just begun tells."""
    if seen.shape[1] == 1 or not seen[:, 0].any(axis=1).all():
        return False, None
    # Where the turns are not counted, two decisions in a row can look the same.
    if (seen[:, 0] == seen[:, 1]).all(axis=1).any() and (by_gymnasium or counts_turns):
        return True, None
    way = "copies of the first, as FrameStackObservation" if by_gymnasium else "0, as VecFrameStack"
    return by_gymnasium, (
        f"it learned on stacks of {seen.shape[1]} observations, and does not show what filled them "
        f"at the start of a game. They are filled with {way} does"
    )
