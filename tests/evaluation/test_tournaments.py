from dataclasses import replace

import numpy as np
import pytest

from batman_env import InputError, Rules
from batman_env.evaluation import evaluate, tournament
from batman_env.evaluation.ratings import fit_ratings
from tests.evaluation.agents import Staller


def cells_of(chances, players, draw):
    """A made-up cross-table. `chances(i, j)` is for a win of the lone agent, the table, nobody."""
    blank = evaluate("greedy", rules=Rules(players), games=1)

    def cell(lone, table):
        won, lost, nobody = draw(np.array(chances(lone, table)))
        endings = {"won": won, "lost": lost, "penguin_wins": nobody, "turn_limit": 0}
        return replace(blank, endings=endings, ties=(0, 0, 0))

    return [[cell(lone, table) for table in range(3)] for lone in range(3)]


def luce(strengths, players):
    def chances(lone, table):
        weights = np.array([strengths[lone], (players - 1) * strengths[table], 2])
        return weights / weights.sum()

    return chances


@pytest.mark.parametrize("players", [2, 3, 4])
def test_ratings_recover_known_strengths(players):
    cells = cells_of(luce([10, 1, 0.1], players), players, lambda chances: chances * 1e7)
    assert fit_ratings(cells, zero=1, seed=0).ratings == pytest.approx([400, 0, -400], abs=0.1)


@pytest.mark.heavy
def test_rating_intervals_cover_and_equal_agents_are_seldom_told_apart():
    luck, held, false_gaps = np.random.default_rng(0), [], []
    for seed in range(400):
        cells = cells_of(luce([1, 1, 1], 3), 3, lambda chances: luck.multinomial(200, chances))
        fit = fit_ratings(cells, zero=0, seed=seed)
        held += [low <= 0 <= high for low, high in fit.intervals[1:]]
        false_gaps.append(fit.apart.any())
    assert 0.92 < np.mean(held) < 0.98
    assert 0.01 < np.mean(false_gaps) < 0.08


def test_blowing_up_the_city_instead_of_losing_does_not_outrank_winning_more():
    def chances(lone, table):
        wins = [0.30, 0.35, 0.25]  # Agent 2 wins least, but nobody ever beats it.
        won, lost = wins[lone] * (table != 2 or lone == 2), wins[table] * (lone != 2 or table == 2)
        won, lost = won / (1 + (lone == 2) * 2), lost / (1 + (table == 2) * 2)
        return won, lost, 1 - won - lost

    cells = cells_of(chances, 2, lambda chances: chances * 1e5)
    assert fit_ratings(cells, zero=0, seed=0).ratings.argsort().tolist() == [2, 0, 1]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_tournament_adds_random_as_zero_and_cannot_tell_twins_apart(players):
    result = tournament(["greedy", "greedy"], Rules(players), games=400)
    *twins, last = result.ratings
    assert (last.agent, last.rating, last.interval, last.level_with) == ("random", 0, (0, 0), ())
    assert {each.agent: each.level_with for each in twins} == {
        "greedy": ("greedy #2",),
        "greedy #2": ("greedy",),
    }
    assert all(200 < each.interval[0] < each.rating < each.interval[1] for each in twins)
    assert result.games == 9 * 400

    cell = result.cross_table["greedy"]["random"]
    assert cell == evaluate("greedy", "random", Rules(players), 400, cell.seed)
    assert len({each.seed for each in result.cells}) == 9


def test_with_no_wins_at_all_ratings_are_finite_and_tell_nothing():
    result = tournament([Staller, "random"], Rules(2, max_turns=1), games=10)
    assert all(cell.turn_limit == 1 for cell in result.cells)
    assert all(np.isfinite(each.interval).all() and each.level_with for each in result.ratings)


@pytest.mark.parametrize(
    ("agents", "cause"),
    [
        (["random"], "besides random"),
        ([], "besides random"),
        ("greedy", "must be a list"),
        (["greedy"] * 101, "at most 100"),
        (["detectiv"], "Did you mean 'detective'"),
    ],
)
def test_bad_entrants_are_refused(agents, cause):
    with pytest.raises(InputError, match=cause):
        tournament(agents)
