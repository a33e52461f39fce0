"""`random`, `greedy` and `detective`, as agents. Their play is in `compiled/`."""

from batman_env.agents.base import BuiltInAgent
from batman_env.agents.compiled.styles import Style, choose_for_view
from batman_env.game.view import View

STYLES = {"random": Style.RANDOM, "greedy": Style.GREEDY, "detective": Style.DETECTIVE}


class ScriptedAgent(BuiltInAgent):
    """An arena plays it inside compiled code, by its `style`."""

    def __init__(self, name: str, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self.style = int(STYLES[name])

    def act(self, view: View) -> int:
        self._require_turn(view)
        tables = view.rules.tables
        return choose_for_view(self.style, view._memory, tables, self._key, self._next_draw())
