"""`random`, `greedy` and `detective`, as agents. `styles.py` plays them."""

import numpy as np

from batman_env.agents.base import BuiltInAgent
from batman_env.agents.scripted.styles import Style, choose_for_batch, choose_for_view
from batman_env.errors import InputError, brief
from batman_env.game.access import memory_of
from batman_env.game.batch import Batch, store_of
from batman_env.game.game import View
from batman_env.game.seeds import derive_seed

STYLES = {"random": Style.RANDOM, "greedy": Style.GREEDY, "detective": Style.DETECTIVE}


class ScriptedAgent(BuiltInAgent):
    """An arena plays it inside compiled code, by its `style`."""

    def __init__(self, name: str, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self.style = int(STYLES[name])

    @property
    def key(self) -> int:
        """Its luck in its `n`-th decision is `scramble(key, n)`."""
        return self._key

    def act(self, view: View) -> int:
        self._require_turn(view)
        tables = view.rules.tables
        return choose_for_view(self.style, memory_of(view), tables, self._key, self._next_draw())

    def actions_for(self, batch: Batch) -> np.ndarray:
        """Its choice in each game of a batch, from what the player to act there knows."""
        if not isinstance(batch, Batch):
            raise InputError(f"actions_for takes a Batch, not {brief(batch)}.")
        store = store_of(batch)
        actions, key = np.empty(batch.size, np.int64), derive_seed(self._key, self._next_draw())
        with store.lock:
            choose_for_batch(self.style, store.matches, batch.rules.tables, key, actions)
        return actions
