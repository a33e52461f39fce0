"""What OpenSpiel shows a player. All that it says of the backs comes from a `View`."""

from typing import Any

import numpy as np

from batman_env.engine.state import CHIPS
from batman_env.game.game import View
from batman_env.game.rules import Rules

BACKS = {True: "E", False: "-", None: "?"}
PUBLIC_FACTS = (
    "phase",
    "to_act",
    "turn",
    "roll",
    "explosions",
    "race_open",
    "positions",
    "announced",
    "lost_to_penguin",
    "held",
    "chip_spaces",
)


class Observer:
    """OpenSpiel's `PyObserver`. The tensor is the environment's vector, and all 0 during the deal.

    With `perfect_recall` there is only a string, since a game can have thousands of events.
    """

    def __init__(self, rules: Rules, private: bool, perfect_recall: bool) -> None:
        self._private = private
        self._perfect_recall = perfect_recall
        self.tensor: np.ndarray | None = None
        self.dict: dict[str, np.ndarray] = {}
        if not perfect_recall:
            self.tensor = np.zeros(rules.observation_size, np.float32)
            self.dict = {name: self.tensor[at] for name, at in rules.observation_layout.items()}

    def set_from(self, state: Any, player: int) -> None:
        if self.tensor is not None:
            view = self._view(state, player)
            self.tensor[:] = 0 if view is None else view.observation

    def string_from(self, state: Any, player: int) -> str:
        view = self._view(state, player)
        lines = [f"player {player}"] if self._private else []
        if view is not None:
            lines.append(describe_backs(view))
        # The history tells when each known back was seen, so the backs need no history.
        if view is None or self._perfect_recall:
            lines.append(f"history{state.public_history}")
        else:
            lines.append(describe_position(view))
        return "\n".join(lines)

    def _view(self, state: Any, player: int) -> View | None:
        if state.position is None:
            return None
        return state.position.view(player if self._private else None)


class HandObserver:
    """Only what is private to a player: the backs of the chips that they hold.

    A chip is never given up, so this is also all that they have ever seen in private.
    """

    def __init__(self) -> None:
        self.tensor = np.zeros(2 * CHIPS, np.float32)
        self.dict = {"emblem": self.tensor[:CHIPS], "blank": self.tensor[CHIPS:]}

    def set_from(self, state: Any, player: int) -> None:
        backs = self._backs(state, player)
        self.tensor[:] = [back is shown for shown in (True, False) for back in backs]

    def string_from(self, state: Any, player: int) -> str:
        backs = "".join(BACKS[back] for back in self._backs(state, player))
        return f"player {player}\nbacks {backs}"

    def _backs(self, state: Any, player: int) -> list[bool | None]:
        if state.position is None:
            return [None] * CHIPS
        view = state.position.view(player)
        hand = view.held[player]
        return [back if chip in hand else None for chip, back in enumerate(view.backs)]


def describe_backs(view: View) -> str:
    return "backs " + "".join(BACKS[back] for back in view.backs)


def describe_position(view: View) -> str:
    return "\n".join(f"{name} {getattr(view, name)}" for name in PUBLIC_FACTS)
