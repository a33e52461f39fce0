"""The public events of a game.

A history is an immutable chain, `(newest events, older history)`, so a copy of a game or a view can
share it for free and never sees it grow. The events are packed as `engine/match.py` describes.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

from batman_env.engine import match
from batman_env.engine.state import Face

History: TypeAlias = "tuple[int, History] | None"
Event: TypeAlias = dict[str, Any]

FACES = tuple(face.name.lower() for face in Face)
KINDS = {match.ROLL_EVENT: "roll", match.ACTION_EVENT: "action", match.BATTLE_EVENT: "battle"}


def to_codes(history: History) -> list[int]:
    """One code for each event, oldest first."""
    steps = []
    while history is not None:
        packed, history = history
        steps.append(packed)
    codes = []
    for packed in reversed(steps):
        while packed:
            codes.append(packed & match.EVENT_BITS)
            packed >>= match.EVENT_WIDTH
    return codes


def from_codes(codes: Iterable[int], history: History = None) -> History:
    for code in codes:
        history = (code, history)
    return history


def to_events(history: History) -> list[Event]:
    """The events as a record writes them."""
    events = []
    for code in to_codes(history):
        kind, value = KINDS[code & match.KIND_BITS], code & match.VALUE_BITS
        player = (code & ~match.KIND_BITS) >> match.PLAYER_SHIFT
        events.append({"player": player, kind: FACES[value] if kind == "battle" else value})
    return events
