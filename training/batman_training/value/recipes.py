"""Training the shipped value and `master`, from a recipe: a config file that fixes the whole run.

Both learn at many tables, with boards and options drawn at random and an agent drawn for each seat.
The value watches fixed agents. `master` plays against them, and against itself.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from batman_env import files
from batman_env.agents.loading import load_agent
from batman_env.agents.planning.master import STYLES_SHAPE, MasterAgent, Planner
from batman_env.agents.planning.opponent_model import STYLE_NAMES
from batman_env.agents.protocols import Agent, name_of
from batman_env.agents.value.features import SEAT_FEATURES, STYLES, TABLE_FEATURES
from batman_env.agents.value.network import MAX_WIDTH, PLAYERS, ValueNetwork, shipped_value
from batman_env.checks import one_of, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.game.board import Board
from batman_env.game.rules import Rules
from batman_env.rollout.arena import Arena
from batman_training.value.examples import onlookers_examples, players_examples
from batman_training.value.fitting import Fitter, choices_of, decay, fit_style

VERSION = 1

BOARD_SEEDS = range(1000, 1400)  # Lower seeds are kept for measuring.
MAX_TURNS = 300  # It keeps a stalling learner cheap, and shows the network a turn limit.
BATTLE_DICE = (
    (4, 1, 1),
    (4, 1, 1),
    (2, 3, 1),
    (3, 1, 2),
    (4, 2, 0),
    (5, 0, 1),
    (2, 2, 2),
    (3, 3, 0),
)

# By STYLE_NAMES. A rival's play is taken to mean nothing until it shows otherwise: with even
# priors, the beliefs about `greedy` are worse than the plain odds.
PRIORS = (0.03, 0.8, 0.07, 0.07, 0.03)
OWN_STYLE = STYLE_NAMES.index("master")
REFITS = (0.03, 0.15, 0.4, 0.7)  # the shares of training at which its own style is fitted again
STYLE_GAMES = 1000
ALIKE = 0.6  # the share of games in which all rivals are the same agent


@dataclass(frozen=True)
class Recipe:
    """`training/value.toml` explains each setting."""

    trains: str
    seed: int
    widths: list[int]
    examples: dict[str, int]
    games_a_table: int
    default_share: float
    agents: dict[str, float]
    trace: float
    reuse: float
    learning_rate: float
    noise: float = 0.0

    def __post_init__(self) -> None:
        one_of("trains", self.trains, ("value", "master"))
        whole_number("seed", self.seed, 0)
        whole_number("games_a_table", self.games_a_table, 1, 4096)
        widths = range(64, MAX_WIDTH + 1, 64)
        if not isinstance(self.widths, list) or [w in widths for w in self.widths] != [True] * 2:
            raise InputError(f"widths must be two of {list(widths)}, not {brief(self.widths)}.")
        if not isinstance(self.examples, dict) or not isinstance(self.agents, dict):
            raise InputError("examples and agents must be tables.")
        for players, count in self.examples.items():
            whole_number(f"examples.{one_of('examples', players, ('2', '3', '4'))}", count, 1)
        names = ("default_share", "trace", "reuse", "learning_rate", "noise")
        for name, number in ({name: getattr(self, name) for name in names} | self.agents).items():
            most = 100 if name == "reuse" else 1
            if not isinstance(number, int | float) or not 0 <= number <= most:
                raise InputError(f"{name} must be a number from 0 to {most}, not {brief(number)}.")
        if abs(sum(self.agents.values()) - 1) > 1e-6:
            raise InputError("The shares of the agents must add up to 1.")


def read_recipe(path: files.FilePath) -> Recipe:
    content, names = files.read_toml(path), [field.name for field in fields(Recipe)]
    try:
        if (version := content.pop("version", VERSION)) != VERSION:
            raise InputError(f"this release reads version {VERSION}, not {brief(version)}.")
        for name in content.keys() - names:
            raise unknown("setting", name, names)
        if missing := [name for name in names if name not in content and name != "noise"]:
            raise InputError(f"it lacks {', '.join(missing)}.")
        return Recipe(**content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def draw_rules(rng: np.random.Generator, players: int, default_share: float) -> Rules:
    """The default rules, or else a generated board and options that each differ now and then."""
    if rng.random() < default_share:
        return Rules(players, max_turns=MAX_TURNS)
    changes = {
        "board": (0.75, lambda: _board(int(rng.choice(BOARD_SEEDS)))),
        "battle_die": (0.3, lambda: BATTLE_DICE[rng.integers(len(BATTLE_DICE))]),
        "emblems_needed": (0.2, lambda: rng.integers(0, 11 // players + 2)),
        "explosions": (0.2, lambda: rng.integers(2, 13)),
        "climb_up": (0.12, lambda: False),
        "free_for_all": (0.2, lambda: "race"),
        "max_turns": (0.05, lambda: rng.integers(20, 100)),
    }
    options = {name: draw() for name, (chance, draw) in changes.items() if rng.random() < chance}
    return Rules(players, max_turns=MAX_TURNS).replace(**options)


def _fit_for(rules: Rules, agents: Sequence[Agent]) -> list[Agent]:
    """Off the default rules, `detective` sits in for a network that learned only those."""
    if rules == Rules(rules.num_players, max_turns=MAX_TURNS):
        return list(agents)
    return [load_agent("detective") if name_of(agent) == "champion" else agent for agent in agents]


def play_table(
    rules: Rules,
    agents: Sequence[Agent],
    seating: np.ndarray,
    rng: np.random.Generator,
    names: Sequence[str] | None = None,
) -> Arena:
    """Play a game for each row of `seating`, which holds indices into `agents`."""
    arena = Arena(
        len(seating), rules, agents, int(rng.integers(2**62)), keep_history=True, names=names
    )
    rows = np.arange(len(seating))
    arena.deal(rows, rows, seating)
    arena.advance(rows)
    return arena


@functools.cache
def _board(seed: int) -> Board:
    return Board.generate(seed)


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
            arena = play_table(rules, _fit_for(rules, agents), seating, rng)
            features, targets = onlookers_examples(arena, value, recipe.trace)
            fitter.learn(features, targets, recipe.reuse, decay(recipe.learning_rate, done))
            value = ValueNetwork(fitter.weights())
    return value


def train_master(recipe: Recipe, report: Callable[[int, float], None]) -> Planner:
    """`report` is told the number of players that is being learned, and the share done of it."""
    planner = Planner(_widened_value(recipe), np.zeros(STYLES_SHAPE), np.array(PRIORS))
    for name, examples in recipe.examples.items():
        planner = _train_for(int(name), examples, planner, recipe, report)
    return planner


def _train_for(
    players: int, examples: int, planner: Planner, recipe: Recipe, report: Callable[..., None]
) -> Planner:
    rng = np.random.default_rng([recipe.seed, players])
    styles, refits = planner.styles.copy(), list(REFITS)
    own_styles = styles[PLAYERS.index(players)]
    for style, name in enumerate(STYLE_NAMES):
        own_styles[style] = _style_of(load_agent(name.replace("master", "champion")), players, rng)

    names = ["self", *(name for name in recipe.agents if name != "self")]
    rivals = [load_agent(name) for name in names[1:]]
    shares = [recipe.agents.get(name, 0) for name in names]
    fitter = Fitter(planner.value.weights, players, recipe.seed)
    while (done := fitter.examples / examples) < 1:
        report(players, done)
        planner = Planner(ValueNetwork(fitter.weights()), styles, planner.priors)
        if refits and done >= refits[0]:
            refits.pop(0)
            own_styles[OWN_STYLE] = _style_of(MasterAgent(planner), players, rng)
        rules = draw_rules(rng, players, recipe.default_share)
        learner = MasterAgent(planner, noise=max(decay(recipe.noise, done), recipe.noise / 5))
        seating = _draw_seating(rng, recipe.games_a_table, players, shares)
        arena = play_table(rules, [learner, *_fit_for(rules, rivals)], seating, rng)
        features, targets = players_examples(arena, 0, planner, recipe.trace)
        fitter.learn(features, targets, recipe.reuse, decay(recipe.learning_rate, done))
    return Planner(ValueNetwork(fitter.weights()), styles, planner.priors)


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
    for players in PLAYERS:  # The shipped value has never seen a style, a seat's last features.
        for_seats = weights[f"{players}.first.weight"][:, TABLE_FEATURES:]
        for_seats[
            :, np.arange(players * SEAT_FEATURES) % SEAT_FEATURES >= SEAT_FEATURES - STYLES
        ] = 0
    return ValueNetwork(weights)
