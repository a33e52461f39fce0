"""Asking an agent that reads states and events, such as `master`, for the games of a `Batch`."""

import numpy as np

from batman_env.agents.protocols import Asked, StateAgent
from batman_env.game.batch import Batch, follower_of, store_of


def choose_for_batch(agent: StateAgent, batch: Batch) -> np.ndarray:
    """The game's action in each row, from what the player to act there knows."""
    store = store_of(batch)
    with store.lock:
        follower = follower_of(batch)
        asked = Asked(
            rules=store.rules,
            states=store.seen(store.all_rows),
            rows=store.all_rows,
            codes=follower.logbook.codes,
            lengths=follower.logbook.lengths,
            memory=follower.memory_of(agent, agent.memory_dtype),
        )
        return agent.choose(asked)
