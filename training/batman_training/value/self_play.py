"""Training `master`: against itself, which reads it in turn, and against fixed agents."""

from collections.abc import Callable

import numpy as np

from batman_env.agents.base import Agent
from batman_env.agents.loading import load_agent
from batman_env.agents.planning.master import MasterAgent
from batman_env.agents.planning.planner import TASTES_SHAPE, Planner
from batman_env.agents.planning.styles import STYLE_NAMES
from batman_env.agents.value.facts import SEAT_FACTS, TABLE_FACTS
from batman_env.agents.value.network import PLAYERS, ValueNetwork, shipped_value
from batman_env.agents.value.outlook import STYLES
from batman_env.game.rules import Rules
from batman_training.value.fitting import Fitter, fading
from batman_training.value.players_examples import players_examples
from batman_training.value.recipe import Recipe
from batman_training.value.style_fitting import choices_of, fit_style
from batman_training.value.tables import MAX_TURNS, draw_rules, fit_for, play_table

# By STYLE_NAMES. A rival's play is taken to mean nothing until it shows otherwise: with even
# priors, the beliefs about `greedy` are worse than the plain odds.
PRIORS = (0.03, 0.8, 0.07, 0.07, 0.03)
OWN_STYLE = STYLE_NAMES.index("master")
REFITS = (0.03, 0.15, 0.4, 0.7)  # the shares of training at which its own style is fitted again
STYLE_GAMES = 1000
ALIKE = 0.6  # the share of games in which all rivals are the same agent


def train_master(recipe: Recipe, report: Callable[[int, float], None]) -> Planner:
    """`report` is told the number of players that is being learned, and the share done of it."""
    planner = Planner(_widened_value(recipe), np.zeros(TASTES_SHAPE), np.array(PRIORS))
    for name, examples in recipe.examples.items():
        planner = _train_for(int(name), examples, planner, recipe, report)
    return planner


def _train_for(
    players: int, examples: int, planner: Planner, recipe: Recipe, report: Callable[..., None]
) -> Planner:
    rng = np.random.default_rng([recipe.seed, players])
    tastes, refits = planner.tastes.copy(), list(REFITS)
    own_tastes = tastes[PLAYERS.index(players)]
    for style, name in enumerate(STYLE_NAMES):
        own_tastes[style] = _style_of(load_agent(name.replace("master", "champion")), players, rng)

    names = ["self", *(name for name in recipe.agents if name != "self")]
    rivals, shares = (
        [load_agent(name) for name in names[1:]],
        [recipe.agents.get(n, 0) for n in names],
    )
    fitter = Fitter(planner.value.weights, players, recipe.seed)
    while (done := fitter.examples / examples) < 1:
        report(players, done)
        planner = Planner(ValueNetwork(fitter.weights()), tastes, planner.priors)
        if refits and done >= refits[0]:
            refits.pop(0)
            own_tastes[OWN_STYLE] = _style_of(MasterAgent(planner), players, rng)
        rules = draw_rules(rng, players, recipe.default_share)
        learner = MasterAgent(planner, noise=max(fading(recipe.noise, done), recipe.noise / 5))
        seating = _draw_seating(rng, recipe.games_a_table, players, shares)
        arena = play_table(rules, [learner, *fit_for(rules, rivals)], seating, rng)
        facts, targets = players_examples(arena, 0, planner, recipe.trace)
        fitter.learn(facts, targets, recipe.reuse, fading(recipe.learning_rate, done))
    return Planner(ValueNetwork(fitter.weights()), tastes, planner.priors)


def _draw_seating(
    rng: np.random.Generator, games: int, players: int, shares: list[float]
) -> np.ndarray:
    """The learner, agent 0, has at least one seat in each game."""
    seating = rng.choice(len(shares), (games, players), p=shares)
    seating = np.where(rng.random((games, 1)) < ALIKE, seating[:, :1], seating)
    seating[np.arange(games), rng.integers(players, size=games)] = 0
    return seating


def _style_of(agent: Agent, players: int, rng: np.random.Generator) -> np.ndarray:
    seating = np.zeros((STYLE_GAMES, players), np.int64)
    arena = play_table(Rules(players, max_turns=MAX_TURNS), [agent], seating, rng)
    return fit_style(choices_of(arena, 0))


def _widened_value(recipe: Recipe) -> ValueNetwork:
    """A network of the recipe's widths that starts out as the shipped value."""
    weights = ValueNetwork.untrained(recipe.seed, (recipe.widths[0], recipe.widths[1])).weights
    for name, known in shipped_value().weights.items():
        shared = tuple(slice(size) for size in np.minimum(known.shape, weights[name].shape))
        weights[name][shared[0]] = 0
        weights[name][shared] = known[shared]
    for players in PLAYERS:  # The shipped value has never seen a style, a seat's last facts.
        for_seats = weights[f"{players}.first.weight"][:, TABLE_FACTS:]
        for_seats[:, np.arange(players * SEAT_FACTS) % SEAT_FACTS >= SEAT_FACTS - STYLES] = 0
    return ValueNetwork(weights)
