"""A response to one agent: `master`, with a style fitted to that agent, trained on against it."""

import numpy as np

from batman_env.agents.base import Agent
from batman_env.agents.planning.master import MasterAgent
from batman_env.agents.planning.planner import Planner
from batman_env.agents.protocols import plays_batches
from batman_env.agents.scripted.agent import ScriptedAgent
from batman_env.agents.value.network import PLAYERS, ValueNetwork
from batman_env.agents.value.outlook import STYLES
from batman_env.game.rules import Rules
from batman_training.value.fitting import Fitter, fading
from batman_training.value.players_examples import players_examples
from batman_training.value.style_fitting import (
    MOST_DECISIONS,
    Choices,
    choices_of,
    fit_style,
    joined,
    surprise,
)
from batman_training.value.tables import play_table

LEARNING_RATE = 0.0005  # lower than master's, whose skill it must not lose
WARM_UP = 100_000  # examples; the first few would be learned by heart
NOISE, TRACE, REUSE = 0.0006, 0.6, 3
FIRST_FIT = 2000  # decisions of the target; the style is fitted again at four times as many
SURE_PRIOR = 0.98  # It knows whom it plays, but may be seated with anybody later.


class Response:
    """`planner` is the response so far. Each `update` plays one table, and learns from it."""

    def __init__(self, planner: Planner, target: Agent, name: str, rules: Rules, seed: int) -> None:
        self.planner, self._target, self._name, self._rules = planner, target, name, rules
        self._rng = np.random.default_rng(seed)
        self._fitter = Fitter(planner.value.weights, rules.num_players, seed)
        self._games = 256 if plays_batches(target) or isinstance(target, ScriptedAgent) else 16
        self._studied: list[Choices] = []
        self._next_fit = FIRST_FIT if planner.priors.max() < SURE_PRIOR - 0.01 else MOST_DECISIONS

    def update(self, share_done: float, most_steps: int | None) -> tuple[int, np.ndarray]:
        """Returns how many decisions it learned from, and its share of the win in each game."""
        players = self._rules.num_players
        games = min(self._games, 1 + most_steps // 4) if most_steps else self._games
        seats = self._rng.integers(players, size=games)
        seating = (np.arange(players) != seats[:, None]).astype(np.int64)
        agents = [MasterAgent(self.planner, noise=NOISE), self._target]
        arena = play_table(self._rules, agents, seating, self._rng, ["the response", self._name])

        facts, targets = players_examples(arena, 0, self.planner, TRACE)
        rate = fading(LEARNING_RATE, share_done) * min(self._fitter.examples / WARM_UP, 1)
        self._fitter.learn(facts[:most_steps], targets[:most_steps], REUSE, rate)
        tastes, priors = self.planner.tastes, self.planner.priors
        self.planner = Planner(ValueNetwork(self._fitter.weights()), tastes, priors)
        if self._next_fit:
            self._study(choices_of(arena, 1))
        return max(len(facts[:most_steps]), 1), arena.earned(seats)

    def _study(self, choices: Choices) -> None:
        """The target's own style replaces the one most like it, which the value already knows."""
        self._studied.append(choices)
        count = sum(len(each.chosen) for each in self._studied)
        if count < self._next_fit:
            return
        self._next_fit = min(4 * count, MOST_DECISIONS) if count < MOST_DECISIONS else 0
        choices = joined(self._studied)
        styles = self.planner.tastes[PLAYERS.index(self._rules.num_players)]
        nearest = int(np.argmin([surprise(choices, style) for style in styles]))
        styles[nearest] = fit_style(choices)
        self.planner.priors[:] = (1 - SURE_PRIOR) / (STYLES - 1)
        self.planner.priors[nearest] = SURE_PRIOR
