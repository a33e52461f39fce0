import numpy as np
import pytest

from batman_env import Form, Rules
from batman_env.agents.networks.mlp import Mlp
from batman_training.league import BASELINE, League, LeagueGames

RULES, FORM = Rules(2, max_turns=30), Form(0)


class Watched(Mlp):
    """Counts the decisions that it is asked for."""

    def __init__(self):
        shape = RULES.num_actions, RULES.observation_size
        super().__init__({"layers.0.weight": np.zeros(shape), "layers.0.bias": np.zeros(shape[0])})
        self.asked = 0

    def choose(self, observations, masks, luck):
        self.asked += len(masks)
        return super().choose(observations, masks, luck)


def games_of(league, baseline_share=0.0, baselines=("random",)):
    games = LeagueGames(32, league, baselines, baseline_share, FORM, rules=RULES)
    games.reset(seed=0)
    return games


def test_harder_snapshots_are_seated_more_often_and_the_baselines_too():
    league = League(3)
    for _ in range(3):
        league.add(Watched(), 0)
    games = games_of(league, 0.3, ("random", "greedy", "detective"))
    for snapshot, wins in zip(league.snapshots, (6000, 3000, 6000), strict=True):
        snapshot.games, snapshot.wins = 10_000, wins
    chosen = [
        games.choose_opponents(np.arange(32))[:, 0] + np.maximum(games.pool.places, 0)
        for _ in range(300)
    ]
    shares = np.bincount(np.concatenate(chosen)) / 9600
    assert shares == pytest.approx([0, 0.1, 0.1, 0.1, 0.07, 0.56, 0.07], abs=0.02)


def test_a_full_league_drops_its_easiest_snapshot():
    league = League(2)
    for name, wins in (("easy", 90), ("hard", 20)):
        league.add(name, 0)
        league.snapshots[-1].games, league.snapshots[-1].wins = 100, wins
    league.add("new", 0)
    assert [snapshot.network for snapshot in league.snapshots] == ["hard", "new"]


def test_a_dropped_snapshot_finishes_its_games_and_is_credited_with_them():
    league = League(1)
    league.add(Watched(), 0)
    games, old = games_of(league), league.snapshots[0]
    league.add(Watched(), 1)
    new = league.snapshots[0]
    games.restart(np.array([0]))  # Only this game is dealt with the newcomer.
    assert BASELINE not in games.pool.places

    shares = np.zeros(32)
    while not games.over.all():
        over = games.over
        shares += games.step(games.observe()[1].argmax(1), over).rewards
    assert (old.games, new.games) == (31, 1)
    assert (old.wins, new.wins) == pytest.approx((2 * shares[1:].sum(), 2 * shares[0]))
    assert old.network.asked > 10 * new.network.asked > 0
    league.add(Watched(), 2)
    games.restart(np.arange(32))
    assert games.benched == league.snapshots
