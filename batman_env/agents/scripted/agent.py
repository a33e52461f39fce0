"""`random`, `greedy` and `detective`, as agents. `styles.py` plays them."""

import numpy as np

from batman_env.agents.base import BuiltInAgent
from batman_env.agents.scripted.styles import Style, choose_for_batch, choose_for_view
from batman_env.errors import InputError, brief
from batman_env.game.batch import Batch
from batman_env.game.seeds import derive_seed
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

    def actions_for(self, batch: Batch) -> np.ndarray:
        """Its choice in each game of a batch, from what the player to act there knows."""
        if not isinstance(batch, Batch):
            raise InputError(f"actions_for takes a Batch, not {brief(batch)}.")
        batch._require_reset()
        actions, key = np.empty(batch.size, np.int64), derive_seed(self._key, self._next_draw())
        choose_for_batch(self.style, batch._matches, batch.rules.tables, key, actions)
        return actions
