"""`master`, as an agent: it reads its rivals, and looks one move ahead with a value network."""

from typing import Self

import numpy as np

from batman_env.agents.base import BuiltInAgent
from batman_env.agents.planning.deciding import choose_actions, think
from batman_env.agents.planning.planner import Planner, shipped_planner
from batman_env.agents.planning.reading import READING
from batman_env.agents.protocols import Asked
from batman_env.engine.dice import scramble
from batman_env.engine.knowledge import ALL_SEEING, SPECTATOR
from batman_env.engine.state import CHIPS
from batman_env.errors import InputError, brief
from batman_env.files import FilePath
from batman_env.game.access import event_codes, state_of
from batman_env.game.game import View


class MasterAgent(BuiltInAgent):
    """It plays any board and options, and always the same move in the same position.

    `planner` is what it has learned, and defaults to the shipped one. `noise` makes it explore.
    """

    memory_dtype = READING
    reads_events = True
    draws_when_forced = False

    def __init__(
        self,
        planner: Planner | None = None,
        name: str = "master",
        seed: int | None = None,
        *,
        noise: float = 0.0,
    ) -> None:
        super().__init__(name, seed)
        self.planner = planner or shipped_planner()
        self.noise = float(noise)

    @classmethod
    def from_file(cls, path: FilePath, name: str, seed: int | None = None) -> Self:
        return cls(Planner.load(path), name, seed)

    def act(self, view: View) -> int:
        self._require_turn(view)
        codes = _codes_of(view)
        memory = np.zeros((1, view.rules.num_players), READING)
        log = np.zeros(1, np.int64), codes[None], np.array([len(codes)], np.int64)
        return int(self.choose(Asked(view.rules, state_of(view), *log, memory))[0])

    def choose(self, asked: Asked) -> np.ndarray:
        """An arena's way to ask for many decisions at once."""
        actions = np.empty(len(asked.states), np.int64)
        brain = self.planner.brain(asked.rules.num_players)
        games = asked.states, asked.rows, asked.codes, asked.lengths, asked.memory
        key = scramble(self._key, self._next_draw()) if self.noise else 0
        choose_actions(asked.rules.tables, brain, *games, self.noise, key, actions)
        return actions

    def action_values(self, view: View) -> np.ndarray:
        """By action: the expected share of the win of the player whose `view` this is.

        That player must be the one to decide. An illegal action has NaN.
        """
        self._require_turn(_checked(view))
        values = np.full(view.rules.num_actions, np.nan)
        self._think(view, values)
        return values

    def beliefs(self, view: View) -> np.ndarray:
        """Each chip's chance of an emblem, from the backs in `view` and from how the others played.

        Any view will do, a spectator's too.
        """
        return self._think(_checked(view), np.empty(0))

    def _think(self, view: View, values: np.ndarray) -> np.ndarray:
        viewer, odds = view.player, np.empty(CHIPS)
        if viewer is None:
            viewer = SPECTATOR if None in view.backs else ALL_SEEING
        brain = self.planner.brain(view.rules.num_players)
        think(view.rules.tables, brain, state_of(view), _codes_of(view), viewer, odds, values)
        return odds


def _checked(view: View) -> View:
    if not isinstance(view, View):
        raise InputError(f"master needs a view, such as game.view(0), not {brief(view)}.")
    return view


def _codes_of(view: View) -> np.ndarray:
    return np.array(event_codes(view), np.uint16)
