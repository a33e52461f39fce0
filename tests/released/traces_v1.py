"""Seeded play of all that 686b1a4 added: the forms of version 1, `master`, luck and reviews.

`traces-686b1a4.json` is what this prints with that commit on the path:
python -m tests.released.traces_v1

`master`'s own games are the exception. There they depended on the CPU, so they are pinned as of the
correction of its ties.
"""

import functools
import hashlib
import json

import gymnasium
import numpy as np

from batman_env import Board, Game, Rules, batman_v1, load_agent
from batman_env.evaluation import evaluate
from batman_env.review import review

ID = "batman/Returns-v1"
STEPS = 80
TOLERANCE = 1e-3  # of a win. A network's last bits depend on the CPU.
QUICK = {"num_players": 3, "emblems_needed": 1, "explosions": 2, "max_turns": 18}
FORMS = {
    "default": {"num_players": 2},
    "quick": QUICK,
    "goals": {"actions": "goals", "reward": "win", **QUICK},
    "seeing": {"sees": "hands", "hide": ["spaces"], "reward": "points", **QUICK},
    "race": {"free_for_all": "race", "board": Board.generate(3), "actions": "goals", **QUICK},
}
OPPONENTS = {"greedy": 2, "detective": 1, "champion": 1}


def pick(rng, mask, slips=0.0):
    """A legal action, or with the chance `slips` any action."""
    return int(rng.choice(len(mask) if rng.random() < slips else np.flatnonzero(mask)))


def aec(rng, **options):
    env = batman_v1.env(**options)
    env.reset(seed=1)
    for _ in range(STEPS):
        if not env.agents:
            env.reset()
        seen, reward, terminated, truncated, info = env.last()
        yield seen, reward, terminated, truncated, info, env.state()
        env.step(None if terminated or truncated else pick(rng, seen["action_mask"]))


def parallel(rng, **options):
    env = batman_v1.parallel_env(**options)
    _, infos = env.reset(seed=2)
    for _ in range(STEPS):
        if not env.agents:
            _, infos = env.reset()
        *step, infos = env.step({a: pick(rng, infos[a]["action_mask"], 0.2) for a in env.agents})
        yield step, infos


def batch(rng, **options):
    games = batman_v1.batch(3, seed=3, final_observations=True, **options)
    step = games.reset()
    for _ in range(STEPS):
        step = games.step([pick(rng, mask) for mask in step.action_mask])
        yield step, games.state()


def single(rng, **options):
    env = gymnasium.make(ID, opponents=OPPONENTS, **options)
    _, info = env.reset(seed=4)
    for _ in range(STEPS):
        yield (step := env.step(pick(rng, info["action_mask"], 0.2)))
        info = env.reset()[1] if step[2] or step[3] else step[4]


def vector(rng, **options):
    env = gymnasium.make_vec(ID, 3, opponents=OPPONENTS, **options)
    env.reset(seed=5)
    for _ in range(STEPS):
        yield env.step([pick(rng, mask, 0.2) for mask in env.unwrapped.action_masks()])


def sb3(rng, **options):
    from batman_training import make_vec_env

    env = make_vec_env(3, OPPONENTS, seed=6, version=1, **options)
    env.reset()
    for _ in range(STEPS):
        *step, infos = env.step([pick(rng, mask, 0.2) for mask in env.env_method("action_masks")])
        yield step, [info | {"episode": None} for info in infos]  # An episode tells the time.


def play(env, form):
    return list(env(np.random.default_rng(0), **FORMS[form]))


def masters_games(players):
    result = evaluate(
        "master", ["master", "detective", "greedy"][: players - 1], Rules(players), 48
    )
    return result.endings, result.decisions, result.mean_points


def detectives_game(players):
    game, agent = Game(Rules(players), seed=7), load_agent("detective", 7)
    while not game.is_over:
        yield game
        game.play(agent.act(game.view(game.player)))


def masters_thoughts(players):
    master, figures = load_agent("master"), []
    for game in detectives_game(players):
        view = game.view(game.player)
        figures += [
            np.nanmax(master.action_values(view)),
            master.beliefs(view) @ np.arange(22) / 22,
        ]
    return figures


def adjusted(players):
    result = evaluate("detective", "greedy", Rules(players), 144, adjust_luck=True)
    return [result.adjusted_win_rate, *result.adjusted_interval]


def reviewed(players):
    *_, game = detectives_game(players)
    return [figure for each in review(game.record()).players for figure in (each.luck, each.loss)]


TRACES = {
    **{
        f"{env.__name__}, {form}": functools.partial(play, env, form)
        for env in (aec, parallel, batch, single, vector, sb3)
        for form in FORMS
    },
    **{f"master, {n} players": functools.partial(masters_games, n) for n in (2, 3, 4)},
}
FIGURES = {
    f"{measure.__name__}, {n} players": functools.partial(measure, n)
    for measure in (masters_thoughts, adjusted, reviewed)
    for n in (2, 4)
}


def digest(story):
    text = json.dumps(story, sort_keys=True, default=lambda array: array.tolist())
    rounded = json.loads(text, parse_float=lambda number: round(float(number), 4) + 0.0)
    return hashlib.sha256(json.dumps(rounded).encode()).hexdigest()[:16]


if __name__ == "__main__":
    digests = {name: digest(trace()) for name, trace in TRACES.items()}
    figures = {name: np.round(measure(), 5).tolist() for name, measure in FIGURES.items()}
    print(json.dumps({"digests": digests, "figures": figures}).replace(' "', '\n"'))
