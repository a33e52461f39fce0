"""Digests of seeded play in the forms that the playthroughs of `tests/formats` do not cover.

`traces-70785be.json` is what this prints with commit 70785be on the path:
python -m tests.released.traces
"""

import functools
import hashlib
import json
import random

import numpy as np

from batman_env import Batch, Rules, load_agent
from batman_env.evaluation import evaluate, tournament
from tests.envs.forms import FORMS, QUICK, story_of
from tests.game.tables import played


class Whimsical:
    """A user's class that takes its luck from the seed that it is given."""

    def __init__(self, seed):
        self.luck = random.Random(seed)

    def act(self, view):
        return self.luck.choice(view.legal_actions())


def sampling():
    return load_agent("champion", sample=True)


TABLES = {
    "random": lambda: {"num_players": 2, "max_turns": 40},
    "scripted": lambda: {"opponents": ["greedy", "random", "detective"]},
    "points": lambda: {"opponents": "greedy", "reward": "points", "seat": 1, **QUICK},
    "search": lambda: {"opponents": "search:8", **QUICK},
    "network": lambda: {"opponents": "champion", "num_players": 2},
    "sampled": lambda: {"opponents": sampling(), "num_players": 3},
    "own class": lambda: {"opponents": Whimsical, **QUICK},
}


def environment(form, table):
    return story_of(form(**TABLES[table]()), 7, steps=90)


def from_record(form):
    table = form(opponents=["greedy", "random"], **QUICK)
    seen = table.reset(3, {"record": played(Rules(**QUICK), 1, decisions=4).record()})
    return [(seen := table.step(seen.habits())).plain() for _ in range(20)]


def batch():
    games, greedy = Batch(5, seed=2, final_observations=True, **QUICK), load_agent("greedy", 1)
    story = [games.reset()]
    for turn in range(60):
        story.append(games.step(greedy.actions_for(games) if turn % 3 else games.random_actions()))
    return [[np.array(part).tolist() for part in step] for step in story]


def evaluation(agent, games):
    result = evaluate(agent(), ["random", "greedy"], Rules(3), games, seed=5, baseline="detective")
    return [result.endings, result.decisions, result.mean_points, result.baseline.decisions]


def cross_table():
    result = tournament(["greedy", "detective"], Rules(2), games=200, seed=4)
    return [[cell.endings, cell.decisions] for cell in result.cells]


TRACES = {
    **{
        f"{form.__name__}, {table}": functools.partial(environment, form, table)
        for form in FORMS
        for table in TABLES
    },
    **{f"{form.__name__}, a record": functools.partial(from_record, form) for form in FORMS},
    "Batch": batch,
    "evaluate, scripted": functools.partial(evaluation, lambda: "greedy", 5000),
    "evaluate, search": functools.partial(evaluation, lambda: "search:8", 40),
    "evaluate, network": functools.partial(evaluation, lambda: "champion", 100),
    "evaluate, sampled": functools.partial(evaluation, sampling, 100),
    "evaluate, own class": functools.partial(evaluation, lambda: Whimsical, 40),
    "tournament": cross_table,
}


def digest(name):
    return hashlib.sha256(json.dumps(TRACES[name]()).encode()).hexdigest()[:16]


if __name__ == "__main__":
    print(json.dumps({name: digest(name) for name in TRACES}, indent=1))
