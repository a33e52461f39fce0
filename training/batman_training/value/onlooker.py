"""Training the shipped value, from games of fixed agents."""

from collections.abc import Callable

import numpy as np

from batman_env.agents.loading import load_agent
from batman_env.agents.value.network import ValueNetwork
from batman_training.value.examples import onlookers_examples
from batman_training.value.fitting import Fitter, fading
from batman_training.value.recipe import Recipe
from batman_training.value.tables import draw_rules, fit_for, play_table


def train_value(recipe: Recipe, report: Callable[[int, float], None]) -> ValueNetwork:
    """`report` is told the number of players that is being learned, and the share done of it."""
    value = ValueNetwork.untrained(recipe.seed, (recipe.widths[0], recipe.widths[1]))
    agents, shares = [load_agent(name) for name in recipe.agents], list(recipe.agents.values())
    for name, examples in recipe.examples.items():
        players = int(name)
        rng = np.random.default_rng([recipe.seed, players])
        fitter = Fitter(value.weights, players, recipe.seed)
        while (done := fitter.examples / examples) < 1:
            report(players, done)
            rules = draw_rules(rng, players, recipe.default_share)
            seating = rng.choice(len(agents), (recipe.games_a_table, players), p=shares)
            arena = play_table(rules, fit_for(rules, agents), seating, rng)
            facts, targets = onlookers_examples(arena, value, recipe.trace)
            fitter.learn(facts, targets, recipe.reuse, fading(recipe.learning_rate, done))
            value = ValueNetwork(fitter.weights())
    return value
