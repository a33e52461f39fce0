"""Checks of single values. Compiled code checks no bounds, so its inputs pass here first."""

from collections.abc import Collection

import numpy as np

from batman_env.errors import InputError, brief, unknown


def is_whole(value: object) -> bool:
    """Python and NumPy integers count; True, 2.0 and "2" do not."""
    if isinstance(value, np.ndarray):
        return value.shape == () and value.dtype.kind in "iu"
    return isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64)


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    if is_whole(value):
        number = int(value)  # type: ignore[call-overload]
        if number >= low and (high is None or number <= high):
            return number
    span = f"of {low} or more" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}, not {brief(value)}.")


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {brief(value)}.")
    return bool(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown(f"value for {name}:", value, choices)
    return value
