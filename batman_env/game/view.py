"""What one player knows."""

from typing import TYPE_CHECKING

import numpy as np

from batman_env.engine import one_game
from batman_env.engine.knowledge import ALL_SEEING, SPECTATOR
from batman_env.engine.match import MATCH
from batman_env.engine.state import CHIPS, STATE
from batman_env.game.history import History
from batman_env.game.public import PublicFacts
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed

if TYPE_CHECKING:
    from batman_env.game.game import Game


class View(PublicFacts):
    """A snapshot of a game with the unknown backs wiped. It holds neither the game nor its dice.

    Get one from `game.view(player)`.
    """

    __slots__ = ("_known", "_viewer")

    def __init__(
        self, rules: Rules, memory: bytearray | np.ndarray, history: History, viewer: int
    ) -> None:
        self.rules = rules
        self._history = history
        self._viewer = viewer
        self._memory = bytearray(STATE.itemsize)
        self._known = one_game.look(memory, viewer, self._memory)

    @property
    def player(self) -> int | None:
        """Whose view this is: None for a spectator, and for the view of all backs."""
        return None if self._viewer in (SPECTATOR, ALL_SEEING) else self._viewer

    @property
    def observation(self) -> np.ndarray:
        """The environment's vector. A view that is no player's lists the players from seat 0."""
        vector = np.empty(self.rules.observation_size, np.float32)
        mask = np.empty(self.rules.num_actions, np.int8)
        seat = self.player or 0
        one_game.observe(self._memory, self.rules.tables, seat, self._viewer, vector, mask)
        return vector

    @property
    def action_mask(self) -> np.ndarray:
        """All zero unless this player is to act."""
        mask = np.empty(self.rules.num_actions, np.int8)
        one_game.write_mask(self._memory, self.rules.tables, self._viewer, mask)
        return mask

    def legal_actions(self) -> list[int]:
        return self.action_mask.nonzero()[0].tolist()

    @property
    def backs(self) -> tuple[bool | None, ...]:
        """By chip: True for an emblem, False for a blank, None for a back not seen."""
        emblems = self._field("emblems")
        return tuple(
            bool(emblems >> chip & 1) if self._known >> chip & 1 else None for chip in range(CHIPS)
        )

    @property
    def emblem_odds(self) -> np.ndarray:
        """Each chip's chance of an emblem, from the backs seen and not from how others play."""
        odds = np.empty(CHIPS)
        one_game.write_odds(self._memory, self._viewer, odds)
        return odds

    def sample_game(self, seed: int | None = None) -> "Game":
        """A game that looks the same from here, with the unknown backs dealt anew and new dice."""
        from batman_env.game.game import Game  # A game makes views, so this cannot come earlier.

        memory = self._memory + bytes(MATCH.itemsize - STATE.itemsize)
        one_game.deal_unknown_backs(memory, self._viewer, derive_seed(seed, "sample"))
        game = Game._assemble(self.rules, memory, self._history)
        game._roll_due_dice()
        return game

    def _repr_svg_(self) -> str:
        """How a notebook shows it."""
        from batman_env.render.svg import draw_svg

        return draw_svg(self)
