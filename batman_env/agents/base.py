"""What an agent is, and what the built-in ones add to that."""

import abc
import copy
from typing import Protocol, Self

from batman_env.errors import InputError
from batman_env.game.game import View
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed


class Agent(Protocol):
    """Any object with `act(view)`, or with `act_batch(observations, masks)`.

    One with `act_batch` is asked for many games at once, and returns an action for each. It reads
    the `Form` in its attribute `form`, or version 0 if it has none. If `act_batch` has a
    parameter `rules`, it is given the `Rules` too.

    One that also has `initial_memory()`, which returns an array, keeps a memory for each game and
    seat. It is called as `actions, memories = act_batch(observations, masks, memories)`.
    """

    def act(self, view: View) -> int:
        """One of `view.legal_actions()`."""


class BuiltInAgent(abc.ABC):
    """An agent with a name, and a random stream of its own that environments can seed."""

    draws_when_forced = True  # Whether `act` may use up luck where only one action is legal.

    def __init__(self, name: str, seed: int | None) -> None:
        self.name = name
        self._reseed(seed)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @abc.abstractmethod
    def act(self, view: View) -> int: ...

    def with_seed(self, seed: int | None) -> Self:
        """A copy that starts afresh from `seed`. This agent is not affected."""
        twin = copy.copy(self)
        twin._reseed(seed)  # noqa: SLF001 - of this very class
        return twin

    def check_rules(self, rules: Rules) -> None:  # noqa: B027 - most agents can play any rules
        """Raise `InputError` if it cannot play these rules, or warn if it may play them badly."""

    def _reseed(self, seed: int | None) -> None:
        self._key = derive_seed(seed, "agent")
        self._draws = 0

    def _next_draw(self) -> int:
        self._draws += 1
        return self._draws

    def _require_turn(self, view: View) -> None:
        if view.to_act is None or view.to_act != view.player or view.phase in ("roll", "battle"):
            raise InputError(f"{self.name} needs the view of the player who is to decide.")


def name_of(agent: object) -> str:
    name = getattr(agent, "name", None)
    return name if isinstance(name, str) else type(agent).__name__


def seeded(agent: Agent, seed: int) -> Agent:
    """A built-in agent's copy for this seed. A user's own object is used as it is."""
    return agent.with_seed(seed) if isinstance(agent, BuiltInAgent) else agent
