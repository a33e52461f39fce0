"""Agents that are slow, or that fail: language models, and a contest's hand-ins.

An arena asks such an agent about several games at once. Its mistakes do not stop the run: the seat
passes, and the arena keeps a `Conduct` for each seat of each game.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from batman_env.game.game import View


class Unanswered(ConnectionError):
    """No answer can be had, through no fault of the agent. The run stops, and scores nothing."""


class Answer(NamedTuple):
    action: int | None  # a legal one, or None to pass
    counts: Mapping[str, int] = {}  # added up over the seat's decisions
    fault: str = ""  # what the agent did wrong, for its author
    forfeit: str = ""  # the cause, if the seat is out of this game


class SlowAgent(Protocol):
    at_once: int  # how many threads may call `answer` together
    asked_when_forced: bool

    def answer(self, view: View, seed: int | None) -> Answer:
        """`seed` is the same throughout one seat's game, and tells nothing of the deal."""


@dataclass
class Conduct:
    """How one seat behaved in one game."""

    counts: Counter[str] = field(default_factory=Counter)
    fault: str = ""  # the first
    forfeit: str = ""
    record: dict[str, Any] | None = None  # up to the forfeit


def passing_move(view: View) -> int:
    """Staying put, or NO. It is always legal for the player to act."""
    return view.positions[view.to_act or 0] if view.phase == "move" else view.rules.no
