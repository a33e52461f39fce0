"""`search`, as an agent. The search itself is in `simulations.py`."""

from batman_env.agents.base import BuiltInAgent
from batman_env.agents.planning.simulations import search
from batman_env.checks import whole_number
from batman_env.game.access import memory_of
from batman_env.game.game import View

DEFAULT_SIMULATIONS = 2000
MAX_SIMULATIONS = 1_000_000


class SearchAgent(BuiltInAgent):
    def __init__(self, simulations: object, seed: int | None = None) -> None:
        self.simulations = whole_number("The budget of search", simulations, 1, MAX_SIMULATIONS)
        super().__init__(f"search:{self.simulations}", seed)

    @classmethod
    def from_name(cls, name: str, seed: int | None) -> "SearchAgent":
        """`search`, or `search:N` for N simulations a decision."""
        _, colon, budget = name.partition(":")
        if not colon:
            return cls(DEFAULT_SIMULATIONS, seed)
        return cls(int(budget) if budget.isdecimal() and len(budget) < 20 else budget, seed)

    def act(self, view: View) -> int:
        self._require_turn(view)
        tables = view.rules.tables
        return search(memory_of(view), tables, self.simulations, self._key, self._next_draw())
