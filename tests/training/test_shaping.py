"""The bonus that training adds: it must point to the win, and leave the best policy as it is."""

import numpy as np
import pytest

from batman_env import Rules
from batman_training import make_vec_env
from batman_training.training_env import Shaped

RULES = Rules(2, emblems_needed=1, max_turns=20)
PARTS = RULES.observation_layout


def bonuses(gamma):
    """Each step of random play: the game's row, the vector before and after, bonus and info."""
    plain, inner = (
        make_vec_env(32, seed=0, version=1, actions="goals", reward="win", rules=RULES)
        for _ in range(2)
    )
    shaped, rng = Shaped(inner, RULES, weight=0.5, gamma=gamma), np.random.default_rng(0)
    plain.reset()
    before = shaped.reset()
    for _ in range(80):
        masks = plain.action_masks()
        actions = (masks * rng.random(masks.shape)).argmax(1)
        after, rewards, _, infos = shaped.step(actions)
        yield from zip(
            range(32), before, after, rewards - plain.step(actions)[1], infos, strict=True
        )
        before = after


def part(vector, name):
    return vector[PARTS[name]][0]


def test_the_discounted_bonus_of_a_game_is_nothing_unless_the_game_was_cut_off():
    """A game that is cut off keeps its progress, since SB3 adds the value of its last vector."""
    games, finished, cut_off = [[] for _ in range(32)], [], []
    for row, _, _, bonus, info in bonuses(gamma=0.9):
        games[row].append(bonus)
        if "episode" in info:
            total = np.dot(games[row], 0.9 ** np.arange(len(games[row])))
            if not info["TimeLimit.truncated"]:
                finished.append(total)
            elif part(info["terminal_observation"], "emblem_progress"):
                cut_off.append(total)
            games[row] = []
    assert len(finished) > 10 and finished == pytest.approx([0] * len(finished), abs=1e-5)
    assert len(cut_off) > 10 and min(cut_off) > 0.01


def test_the_bonus_pays_for_emblems_for_announcing_and_then_for_nearing_the_penguin():
    met = set()
    for _, before, after, bonus, info in bonuses(gamma=1):
        if "episode" in info:
            continue
        if part(before, "announced"):
            nearer = np.sign(part(before, "penguin_distance") - part(after, "penguin_distance"))
            if part(before, "emblem_progress") == part(after, "emblem_progress"):
                assert np.sign(bonus) == nearer
                met.add(nearer)
        else:
            gains = [
                n for n in ("emblem_progress", "announced") if part(after, n) > part(before, n)
            ]
            assert np.sign(bonus) == bool(gains)
            met.update(gains)
    assert met == {-1, 0, 1, "emblem_progress", "announced"}
