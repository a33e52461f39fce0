"""Decisions a second under random legal play, and copies a second, beside the peers."""

import importlib.util
import itertools
import random
from collections.abc import Callable
from typing import Any

import gymnasium
import pettingzoo

from batman_cli.benchmarks.figures import Effort, Figure, Row, Work, measure
from batman_env import Batch, Game, Rules, batman_v0, batman_v1, batman_v2
from batman_env.evaluation import evaluate


# It is written for speed, as Pgx's users would write it.
def pgx_steps(game: str, size: int) -> Work:
    """Each call is one compiled step of `size` games, and waits for its observations and masks."""
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # On one core it only costs time.

    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(game)
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def play(state: Any, key: Any) -> tuple[Any, Any]:
        key, for_actions, for_games = jax.random.split(key, 3)
        # One draw for each game is quicker than Pgx's `act_randomly`, with one for each action.
        so_far = state.legal_action_mask.cumsum(axis=1)
        drawn = jax.random.uniform(for_actions, (size,)) * so_far[:, -1]
        actions = (so_far <= drawn[:, None]).sum(axis=1)
        return step_all(state, actions, jax.random.split(for_games, size)), key

    compiled = jax.jit(play, donate_argnums=0)  # It reuses its arrays, as `copy=False` does.
    key, for_deals = jax.random.split(jax.random.key(0))
    state = jax.jit(jax.vmap(env.init))(jax.random.split(for_deals, size))

    def step() -> int:
        nonlocal state, key
        state, key = jax.block_until_ready(compiled(state, key))
        return size

    for _ in range(300):  # Past the opening, which all the games begin together.
        step()
    return step


PEER_MODULES = {
    "connect_four": "pygame",
    "maedn": "pyspiel",
    "maedn_clone": "pyspiel",
    "pgx_connect_four": "pgx",
    "pgx_leduc_holdem": "pgx",
}
SIZE = 1024


def has_peer(name: str) -> bool:
    return name not in PEER_MODULES or importlib.util.find_spec(PEER_MODULES[name]) is not None


def measure_stepping(effort: Effort) -> dict[str, Figure]:
    rows = {
        "connect_four": Row(
            "PettingZoo connect_four_v3, AEC loop",
            lambda: aec_loop(pettingzoo.make("aec", "classic/connect_four-v3")),
        ),
        "maedn": Row("OpenSpiel maedn, from Python", maedn_games),
        "aec": Row("batman_v0, AEC loop", lambda: aec_loop(batman_v0.env())),
        "aec_v1": Row("batman_v1, AEC loop", lambda: aec_loop(batman_v1.env())),
        "aec_v2": Row("batman_v2, AEC loop", lambda: aec_loop(batman_v2.env())),
        "gymnasium": Row("batman/Returns-v2 against greedy", gymnasium_steps, "steps/s"),
        "pgx_leduc_holdem": Row(
            "Pgx leduc_holdem, 1,024 games", lambda: pgx_steps("leduc_holdem", SIZE)
        ),
        "pgx_connect_four": Row(
            "Pgx connect_four, 1,024 games", lambda: pgx_steps("connect_four", SIZE)
        ),
        "batch_v2": Row(
            "batman_v2, batch of 1,024", lambda: steps_of(batman_v2.batch(SIZE, seed=0, copy=False))
        ),
        "batch_v1": Row(
            "batman_v1, batch of 1,024", lambda: steps_of(batman_v1.batch(SIZE, seed=0, copy=False))
        ),
        "batch": Row("batman_v0, batch of 1,024", lambda: batch_steps(SIZE)),
        "batch_copying": Row("the same, copy=True", lambda: batch_steps(SIZE, copy=True)),
        "rules": Row("the same, the rules alone", lambda: batch_steps(SIZE, observe=False)),
        "one_thread": Row("batman_v0, batch of 4,096", lambda: batch_steps(4096)),
        "two_threads": Row(
            "the same, two threads", lambda: batch_steps(4096, threads=2), one_core=False
        ),
        "evaluation": Row("evaluate, greedy against greedy", greedy_evaluations),
    }
    return measure({name: row for name, row in rows.items() if has_peer(name)}, effort)


def measure_copying(effort: Effort) -> dict[str, Figure]:
    rows = {
        "maedn_clone": Row(
            "maedn clone(), mid-game", lambda: copies(maedn_in_mid_game().clone), "copies/s"
        ),
        "copy": Row("game.copy(), mid-game", lambda: copies(game_in_mid_game().copy), "copies/s"),
    }
    return measure({name: row for name, row in rows.items() if has_peer(name)}, effort)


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


def gymnasium_steps() -> Work:
    """A step is one of the learner's decisions, with those of its three opponents."""
    env, choose = gymnasium.make("batman/Returns-v2", opponents="greedy"), random.Random(0).choice
    masks = env.get_wrapper_attr("action_masks")
    env.reset(seed=0)

    def play_one_game() -> int:
        env.reset()
        steps, over = 0, False
        while not over:
            _, _, terminated, truncated, _ = env.step(choose(masks().nonzero()[0].tolist()))
            steps, over = steps + 1, terminated or truncated
        return steps

    return play_one_game


def batch_steps(size: int, copy: bool = False, **options: Any) -> Work:
    return steps_of(Batch(size, seed=0, copy=copy, **options))


def steps_of(batch: Batch) -> Work:
    size = batch.size
    batch.reset()

    def step() -> int:
        batch.step(batch.random_actions())
        return size

    for _ in range(300):  # Past the opening, which all the games begin together.
        step()
    return step


def greedy_evaluations() -> Work:
    seeds = itertools.count()
    return lambda: evaluate("greedy", "greedy", Rules(), 20_000, next(seeds), workers=1).decisions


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
