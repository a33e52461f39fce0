"""What an agent may be able to do beyond `act`. Ask with `offers(agent, BatchAgent)`."""

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypeGuard, TypeVar, cast

import numpy as np

from batman_env.forms.form import V0, Form
from batman_env.game.game import View
from batman_env.game.rules import Rules

P = TypeVar("P")


class BatchAgent(Protocol):
    """Chooses for many games at once, in the form that `form_of` gives."""

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> Any: ...


class MemoryAgent(Protocol):
    """A batched agent with a memory for each game and seat, which begins as `initial_memory()`."""

    def initial_memory(self) -> np.ndarray: ...

    def act_batch(self, observations: np.ndarray, masks: np.ndarray, memories: np.ndarray) -> Any:
        """The actions, and the memories for the next decisions."""


class Asked(NamedTuple):
    """The decisions that wait for a `StateAgent`."""

    rules: Rules
    states: np.ndarray  # a `STATE` for each, with only the backs that its player to act knows
    rows: np.ndarray  # where each one's game is in the arrays below
    codes: np.ndarray  # the events, as `rollout/logbook.py` keeps them
    lengths: np.ndarray
    memory: np.ndarray  # by game and seat; zeroed at the deal, and the agent's to write


class StateAgent(Protocol):
    """A built-in agent whose compiled code reads states, and so needs no vector."""

    memory_dtype: np.dtype | None
    reads_events: bool

    def choose(self, asked: Asked) -> np.ndarray: ...


class ChanceAgent(Protocol):
    def action_probabilities(self, view: View) -> np.ndarray:
        """By the game's actions: its chance of playing each."""


class ValueAgent(Protocol):
    def action_values(self, view: View) -> np.ndarray:
        """By the game's actions: the expected share of the win, or NaN where illegal."""


class BeliefAgent(Protocol):
    def beliefs(self, view: View) -> np.ndarray:
        """By chip: the chance of an emblem."""


def offers(agent: object, protocol: type[P]) -> TypeGuard[P]:
    """Unlike `isinstance`, this sees through an agent that forwards to another."""
    return all(hasattr(agent, name) for name in _members(cast(Hashable, protocol)))


def plays_batches(agent: object) -> bool:
    return offers(agent, BatchAgent) or offers(agent, StateAgent)


def form_of(agent: object) -> Form:
    form = getattr(agent, "form", None)
    return form if isinstance(form, Form) else V0


def takes(function: Callable[..., Any], parameter: str) -> bool:
    try:
        return parameter in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False


@functools.cache
def _members(protocol: Any) -> tuple[str, ...]:
    names = (*vars(protocol), *protocol.__annotations__)
    return tuple(name for name in names if not name.startswith("_"))
