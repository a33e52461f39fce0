"""Decisions a second under random legal play, and copies a second, beside the peers."""

import importlib.util
import itertools
import random
from collections.abc import Callable
from typing import Any

import pettingzoo

from batman_cli.benchmarks.figures import Effort, Figure, Work, rates
from batman_env import Batch, Game, Rules, batman_v0
from batman_env.evaluation import evaluate

PEER_MODULES = {"connect_four": "pygame", "maedn": "pyspiel", "maedn_clone": "pyspiel"}


def has_peer(name: str) -> bool:
    return name not in PEER_MODULES or importlib.util.find_spec(PEER_MODULES[name]) is not None


def measure_stepping(effort: Effort) -> dict[str, Figure]:
    works: dict[str, tuple[str, Callable[[], Work]]] = {
        "connect_four": (
            "PettingZoo connect_four_v3, AEC loop",
            lambda: aec_loop(pettingzoo.make("aec", "classic/connect_four-v3")),
        ),
        "maedn": ("OpenSpiel maedn, from Python", maedn_games),
        "aec": ("batman_v0, AEC loop", lambda: aec_loop(batman_v0.env())),
        "batch": ("Batch of 1,024", lambda: batch_steps(1024)),
        "batch_copying": ("Batch of 1,024, copy=True", lambda: batch_steps(1024, copy=True)),
        "rules": ("Batch of 1,024, the rules alone", lambda: batch_steps(1024, observe=False)),
        "one_thread": ("Batch of 4,096, one thread", lambda: batch_steps(4096)),
        "two_threads": ("Batch of 4,096, two threads", lambda: batch_steps(4096, threads=2)),
        "evaluation": ("evaluate, greedy against greedy", greedy_evaluations),
    }
    return _measure(works, "decisions/s", effort)


def measure_copying(effort: Effort) -> dict[str, Figure]:
    works: dict[str, tuple[str, Callable[[], Work]]] = {
        "maedn_clone": ("maedn clone(), mid-game", lambda: copies(maedn_in_mid_game().clone)),
        "copy": ("game.copy(), mid-game", lambda: copies(game_in_mid_game().copy)),
    }
    return _measure(works, "copies/s", effort)


def _measure(
    works: dict[str, tuple[str, Callable[[], Work]]], unit: str, effort: Effort
) -> dict[str, Figure]:
    made = {name: make() for name, (_, make) in works.items() if has_peer(name)}
    return {name: Figure(works[name][0], unit, each) for name, each in rates(made, effort).items()}


def aec_loop(env: Any) -> Work:
    choose = random.Random(0).choice
    env.reset(seed=0)

    def play_one_game() -> int:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(choose(observation["action_mask"].nonzero()[0].tolist()))
                decisions += 1
        return decisions

    return play_one_game


def batch_steps(size: int, copy: bool = False, **options: Any) -> Work:
    batch = Batch(size, seed=0, copy=copy, **options)
    batch.reset()

    def step() -> int:
        batch.step(batch.random_actions())
        return size

    for _ in range(300):  # Past the opening, which all the games begin together.
        step()
    return step


def greedy_evaluations() -> Work:
    seeds = itertools.count()
    return lambda: evaluate("greedy", "greedy", Rules(), games=20_000, seed=next(seeds)).decisions


def maedn_games() -> Work:
    game, choose = _load_maedn(), random.Random(0).choice

    def play_one_game() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if not state.is_chance_node():
                state.observation_tensor()  # Its list of legal actions stands in for a mask.
                decisions += 1
            state.apply_action(choose(state.legal_actions()))
        return decisions

    return play_one_game


def maedn_in_mid_game() -> Any:
    state, choose = _load_maedn().new_initial_state(), random.Random(0).choice
    for _ in range(200):  # a roll and a decision each
        state.apply_action(choose(state.legal_actions()))
    return state


def game_in_mid_game() -> Game:
    game, choose = Game(seed=0), random.Random(0).choice
    for _ in range(100):
        if not game.is_over:
            game.play(choose(game.legal_actions()))
    return game


def copies(copy: Callable[[], object]) -> Work:
    def work() -> int:
        for _ in range(1000):
            copy()
        return 1000

    return work


def _load_maedn() -> Any:
    import pyspiel

    return pyspiel.load_game("maedn", {"players": 4})
