"""`batman_v2`'s own parts and its reward, worked out again slowly from a view and the history."""

import collections
import random

import numpy as np
import pytest

from batman_env import Board, Form, Rules, batman_v2, load_agent
from batman_env.engine.tables import TABLES

RULES = {
    "two": Rules(2),
    "four": Rules(4, max_turns=150),
    "race": Rules(3, free_for_all="race", climb_up=False, emblems_needed=2, max_turns=150),
    "few chips": Rules(3, commandos=2, clown_pairs=2, movement_die=(1, 3), emblems_needed=2,
                       max_turns=120),
    "tiny": Rules.variant("tiny"),
    "generated": Rules(2, board=Board.generate(3), battle_die=(6, 0, 0), max_turns=150),
}  # fmt: skip


def steps(rules, origin, target):
    return int(rules.tables.view(TABLES)[0]["distances"][origin * rules.board.spaces + target])


def plain_merits(view):
    """By legal move, and the space that is marked as the target."""
    rules, me, legal = view.rules, view.player, view.legal_actions()
    here = view.positions[me]
    odds = {
        at: view.emblem_odds[chip] for chip, at in enumerate(view.chip_spaces) if at is not None
    }
    emblems = sum(view.backs[chip] for chip in view.held[me])
    ready = emblems >= rules.emblems_to_announce or view.race_open
    wanted = {} if ready else {at: p for at, p in odds.items() if p} or dict.fromkeys(odds, 1)
    if best := max(wanted.get(move, 0) for move in legal):
        return {move: wanted.get(move, 0) / best for move in legal}, None
    target = min(wanted or sorted(rules.board.battle_spaces), key=lambda at: steps(rules, here, at))
    ends = [target] if wanted else rules.board.battle_spaces
    left = {at: min(steps(rules, at, end) for end in ends) for at in legal}
    allowed = max(min(left[here], view.roll), 1)
    shares = {
        at: np.clip((left[here] - left[at]) / allowed, 0, 1) if left[at] else 1 for at in legal
    }
    return {at: 0 if at in odds else share for at, share in shares.items()}, target


@pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
def test_the_vector_and_the_reward(rules):
    env, rng, greedy = batman_v2.env(rules=rules), random.Random(0), load_agent("greedy", seed=0)
    layout, seen = env.observation_layout, collections.Counter()
    for seed in range(6):
        env.reset(seed=seed)
        game = env.game
        battled, passed_twin, battled_twin = (collections.defaultdict(set) for _ in range(3))
        while not game.is_over:
            me, agent = game.player, env.agent_selection
            view, vector = game.view(me), env.observe(agent)["observation"]
            legal = view.legal_actions()
            action = rng.choice(legal) if rng.random() < 0.4 else greedy.act(view)
            chip_at = {at: chip for chip, at in enumerate(view.chip_spaces) if at is not None}

            for part, by_seat in (("passed_twin", passed_twin), ("battled_twin", battled_twin)):
                rivals = {chip for seat, chips in by_seat.items() if seat != me for chip in chips}
                assert set(np.flatnonzero(vector[layout[part]])) == rivals
                seen[part] += len(rivals)
            assert set(np.flatnonzero(vector[layout["own_battles"]])) == battled[me]
            assert vector[layout["turns"]] == pytest.approx([game.turns / rules.max_turns])
            assert np.array_equal(vector[:186], view.observe(Form(0))[0][:186])

            facts, due = np.zeros((rules.board.spaces, 4)), 0.0
            for at, chip in chip_at.items():
                facts[at, 0] = (1 + view.emblem_odds[chip]) / 2
            for seat, at in enumerate(view.positions):
                facts[at, 1 if seat == me else 2] = 1
            if view.phase == "move":
                merits, target = plain_merits(view)
                for at, merit in ({target: 1} | merits).items():
                    if at is not None:
                        facts[at, 3] = 20 * merit
                is_first = action in chip_at and chip_at[action] not in battled[me]
                due = (merits[action] - 1) / 2 + is_first * merits[action]
                for at in set(legal) & set(chip_at):
                    if chip_at[at] >= 10 and chip_at[at] ^ 1 in view.held[me]:
                        (battled_twin if at == action else passed_twin)[me].add(chip_at[at])
                battled[me] |= {chip_at[action]} if action in chip_at else set()
            elif action == rules.no:
                due = -0.5
            np.testing.assert_allclose(vector[layout["spaces"]].reshape(-1, 4), facts, atol=1e-5)

            env.step(action)
            winners = game.result.winners if game.is_over else ()
            expected = [
                2 / len(winners) if seat in winners else 0 for seat in range(len(env.agents))
            ]
            expected[me] += due * (len(legal) > 1)
            assert list(env.rewards.values()) == pytest.approx(expected)
    assert seen["passed_twin"] and seen["battled_twin"]
