"""Generated boards are varied, playable and fair, and a seed's board never changes."""

import numpy as np
import pytest
from scipy.sparse import coo_matrix, csgraph

from batman_env import Board, InputError, Rules
from batman_env.evaluation import evaluate
from tests.game.boards import GOTHAM, HARBOUR

BOARDS = [Board.generate(seed) for seed in range(40)]


def test_a_seed_gives_the_board_that_it_always_gave():
    pinned = {
        0: "c20f2db94cd1caf7",
        1: "91de900c053ec1e7",
        2: "91c4f079139c23de",
        12345: "9fff08f5363b39c5",
        10**300: "884be95ea771a8ce",
    }
    assert {seed: Board.generate(seed).fingerprint for seed in pinned} == pinned
    assert Board.generate(np.int64(1)) == BOARDS[1]


def test_the_maps_differ_and_stay_near_gothams_size():
    assert len({board.edges.tobytes() for board in BOARDS}) >= 38
    assert all(72 <= board.spaces <= 128 for board in BOARDS)
    assert len({board.spaces for board in BOARDS}) >= 10


def test_every_start_is_as_far_from_everything_as_the_others():
    for board in BOARDS:
        edges = board.edges
        steps = csgraph.shortest_path(coo_matrix((np.ones(edges.shape[1]), tuple(edges))).tocsr())
        marks = ["S" if cell.mark in "1234" else cell.mark for cell in board.cells]
        first, *others = (sorted(zip(steps[start], marks, strict=True)) for start in board.starts)
        assert others == [first] * 3


def test_games_on_them_end_by_the_rules_even_with_no_climbing():
    for seed, board in enumerate(BOARDS[:12]):
        rules = Rules(2 + seed % 3, board, climb_up=seed % 2 == 0)
        result = evaluate("greedy", "greedy", rules, games=24, seed=seed)
        assert result.turn_limit == 0


@pytest.mark.parametrize("seed", [-1, 1.5, "7", None, True])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(InputError, match="seed must be a whole number"):
        Board.generate(seed)


def test_edges_hold_each_way_in_both_directions():
    pairs = set(map(tuple, GOTHAM.edges.T.tolist()))
    assert GOTHAM.edges.shape == (2, len(pairs)) and GOTHAM.edges.dtype == np.int64
    assert {to for origin, to in pairs if origin == 0} == {1, 9, 32}  # two streets and a shaft
    assert pairs == {(to, origin) for origin, to in pairs}
    assert [57, 0] in HARBOUR.edges.T.tolist()  # a link
    GOTHAM.edges[:] = 0
    assert GOTHAM.edges.any()
