"""The agent of a `spaces` network, which an arena asks with states."""

import functools
from collections.abc import Sequence

import numpy as np

from batman_env.agents.networks.lanes import aligned
from batman_env.agents.networks.network import NetworkAgent
from batman_env.agents.networks.scoring import new_sheet
from batman_env.agents.networks.space_scorer import SpaceScorer
from batman_env.agents.networks.state_scoring import choose_in_states
from batman_env.agents.protocols import Asked
from batman_env.forms.form import Form
from batman_env.forms.v0 import FIXED_SIZE
from batman_env.game.rules import Rules

Stacks = tuple[np.ndarray, ...]  # each layer of several networks


class SpaceAgent(NetworkAgent):
    network: SpaceScorer
    memory_dtype = None
    reads_events = False

    def choose(self, asked: Asked) -> np.ndarray:
        self._follow(asked.rules)
        games, stacks = len(asked.states), tuple(layer[None] for layer in self.network.layers)
        networks = np.zeros(games, np.int64)
        return choose_with(self.network, stacks, self.form, asked, networks, self._luck(games))


def stack(networks: Sequence[SpaceScorer]) -> Stacks:
    """Networks of one width, so that one call can play them all."""
    layers = zip(*(network.layers for network in networks), strict=True)
    return tuple(np.stack(each, out=aligned(len(each), *each[0].shape)) for each in layers)


def choose_with(
    like: SpaceScorer,
    stacks: Stacks,
    form: Form,
    asked: Asked,
    networks: np.ndarray,
    luck: np.ndarray,
) -> np.ndarray:
    """Each state's action by its network in `stacks`. All have learned the rules of `like`."""
    rules, actions = asked.rules, np.empty(len(networks), np.int64)
    learned = like.map.tables_by_players[rules.num_players - 2]
    given = (hidden_places(form, rules), new_sheet(), asked.states, networks, luck)
    choose_in_states(rules.tables, learned, like.map.survey, stacks, *given, actions)
    return actions


@functools.lru_cache(maxsize=32)
def hidden_places(form: Form, rules: Rules) -> np.ndarray:
    """Of those that a `spaces` network reads."""
    vector = np.ones(form.on(rules).size)
    form.on(rules).hide(vector)
    return np.flatnonzero(vector[:FIXED_SIZE] == 0)
