"""One agent that plays for all the snapshots of a league, so that the arena asks only once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from batman_env.agents.base import BuiltInAgent
from batman_env.agents.networks import space_agent
from batman_env.agents.networks.network import Network
from batman_env.agents.networks.space_scorer import SpaceScorer
from batman_env.agents.protocols import Asked
from batman_env.engine.match import MATCH
from batman_env.errors import InputError
from batman_env.forms.form import Form
from batman_env.game.game import View


class Bench:
    """The networks that are in play, and for each game the place of its own."""

    def __init__(self, places: np.ndarray) -> None:
        self.places = places
        self.networks: Sequence[Network] = ()
        self.stacks: space_agent.Stacks = ()

    def seat(self, networks: Sequence[Any]) -> None:
        self.networks = networks
        if isinstance(networks[0], SpaceScorer):
            self.stacks = space_agent.stack(networks)


class Snapshots(BuiltInAgent):
    """Each snapshot draws its actions."""

    memory_dtype = None
    reads_events = False

    def __init__(self, bench: Bench, form: Form) -> None:
        super().__init__("snapshot", seed=0)
        self._bench, self._form = bench, form

    def act(self, view: View) -> int:
        raise InputError("A league's snapshots play only in the league's own games.")

    def choose(self, asked: Asked) -> np.ndarray:
        bench, games = self._bench, len(asked.rows)
        places, luck, first = bench.places[asked.rows], self._luck.random(games), bench.networks[0]
        if isinstance(first, SpaceScorer):
            return space_agent.choose_with(first, bench.stacks, self._form, asked, places, luck)

        observer, matches, rows = (
            self._form.on(asked.rules),
            np.zeros(games, MATCH),
            np.arange(games),
        )
        matches["game"] = asked.states
        seats = np.ascontiguousarray(asked.states["player"], np.int64)
        observations, masks = observer.observe_rows(matches, rows, seats)
        actions = np.empty(games, np.int64)
        for place in np.unique(places):
            its = places == place
            actions[its] = bench.networks[place].choose(observations[its], masks[its], luck[its])
        return observer.moves_for(matches, rows, actions)

    def _reseed(self, seed: int | None) -> None:
        super()._reseed(seed)
        self._luck = np.random.default_rng(self._key)
