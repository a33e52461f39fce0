"""What an agent is, and what the built-in ones add to that."""

import abc
import copy
from typing import Protocol, Self

from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.game.view import View


class Agent(Protocol):
    """Any object with `act`. One with `act_batch(observations, masks)` plays many games at once."""

    def act(self, view: View) -> int: ...


class BuiltInAgent(abc.ABC):
    """An agent with a name, and a random stream of its own that environments can seed."""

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
        twin._reseed(seed)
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
