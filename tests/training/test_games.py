"""The luck-free reward, and the mirror."""

import numpy as np
import pytest

from batman_env import InputError, Rules, load_agent
from batman_env.agents.value.luck import luck_by_event, win_chances
from batman_env.evaluation import evaluate
from batman_training.games import LUCK_FREE_SCALE, MirrorGames, TrainingGames
from batman_training.ppo import PpoLearner
from batman_training.settings import Settings
from tests.training.runs import tiny

SHORT = Rules(2, emblems_needed=2, max_turns=40)
FORM = {"version": 1, "reward": "win"}


def play_out(games, first_action=None):
    """By game and seat: the sum of the rewards, the value at first, and the share of the win."""
    games.reset(seed=3)
    arena, log, champion = games.arena, games.arena.logbook, load_agent("champion")
    rows, begun, seats = np.arange(games.size), log.lengths.copy(), range(games.rules.num_players)
    first = win_chances(games.rules, arena.states, log.codes, log.lengths)[rows, begun]
    total = np.zeros_like(first)
    while not (over := games.over).all():
        observations, masks = games.observe()
        actions = first_action(masks) if first_action else champion.act_batch(observations, masks)
        games.step(actions, over)
        total, first_action = total + games.paid[:, seats] / LUCK_FREE_SCALE, None
    return total, first, np.stack([arena.earned(seat) for seat in seats], 1), begun


@pytest.mark.parametrize("kind", [TrainingGames, MirrorGames])
def test_a_games_rewards_add_up_to_its_result_less_its_first_value_and_its_luck(kind):
    games = kind(64, luck_free=True, rules=Rules(3, max_turns=30), **FORM)
    total, first, shares, begun = play_out(games)
    log = games.arena.logbook
    luck = luck_by_event(games.rules, games.arena.states, log.codes, log.lengths)
    luck[np.arange(luck.shape[1]) < begun[:, None]] = 0
    # Over a whole game, `luck_by_event` takes a short cut in some battles.
    assert total == pytest.approx(shares - first - luck.sum(1), abs=0.01)
    assert shares.any() and not shares.any(1).all()


def test_the_luck_free_reward_changes_no_actions_expected_return():
    """Whichever the first action, the two returns differ on average by the value before it."""
    last = lambda masks: masks.shape[1] - 1 - masks[:, ::-1].argmax(1)  # noqa: E731
    for first_action in (None, lambda masks: masks.argmax(1), last):
        games = TrainingGames(1000, "detective", luck_free=True, rules=Rules(2), **FORM)
        total, first, shares, _ = play_out(games, first_action)
        total, first, shares = (a[np.arange(1000), games.seats] for a in (total, first, shares))
        gap = total + first - shares
        assert abs(gap.mean()) < 3.5 * gap.std() / 1000**0.5
        assert total.var() < shares.var() / 10


def test_the_policy_is_shown_the_same_whatever_the_reward_has_seen():
    def rollout(luck_free):
        env = PpoLearner(
            tiny(players=(2,), opponents="detective", luck_free=luck_free), Rules(2)
        ).env
        env.reset()
        steps = [env.step(env.env_method("action_masks").argmax(1)) for _ in range(30)]
        return np.array([step[0] for step in steps]), np.array([step[1] for step in steps])

    (seen, rewards), (seen_plain, rewards_plain) = rollout(True), rollout(False)
    assert np.array_equal(seen, seen_plain) and not np.allclose(rewards, rewards_plain)


@pytest.mark.parametrize(
    ("changes", "luck_free"),
    [
        ({}, True),
        ({"shaping": 0}, False),
        ({"reward": "points"}, False),
        ({"network": "spaces"}, False),
    ],
)
def test_only_the_default_network_and_reward_are_luck_free_unasked(changes, luck_free):
    settings = PpoLearner(tiny(players=(2,), **changes), Rules(2)).settings
    assert settings.luck_free is luck_free
    assert any("shipped value" in each for each in settings.prior_knowledge) is luck_free


def test_in_a_mirror_each_decision_is_paid_what_its_own_seat_wins():
    plain = {"luck_free": False, "gamma": 1.0, "gae_lambda": 1.0, "learning_rate": 0.0}
    settings = tiny(opponents="mirror", players=(2,), rollout_steps=64, **plain)
    learner = PpoLearner(settings, SHORT)
    games, results = learner.env.unwrapped.games, {}

    def restart(rows, *others, deal=games.restart):
        for row in rows:
            results.setdefault(row, []).append([games.arena.earned(seat)[row] for seat in (0, 1)])
        deal(rows, *others)

    games.restart = restart
    learner.update()
    buffer, checked = learner.model.rollout_buffer, []
    seats = buffer.observations[..., SHORT.observation_layout["seat"]].argmax(-1)
    numbers = buffer.episode_starts.cumsum(0).astype(int)
    for (step, row), number in np.ndenumerate(numbers):
        if number < len(results[row]):
            checked.append(results[row][number][seats[step, row]])
            assert buffer.returns[step, row] == pytest.approx(checked[-1], abs=1e-4)
    assert len(checked) > 500 and {0, 1} <= set(checked) and 0.4 < seats.mean() < 0.6
    with pytest.raises(InputError, match="every seat"):
        learner.env.env_method("set_opponents", "greedy")


@pytest.mark.heavy
def test_a_mirror_learns_at_several_table_sizes_with_no_other_agent():
    learner = PpoLearner(Settings("mirror", (2, 3), steps=60_000, seed=7), Rules(2))
    while learner.share_done < 1:
        learner.update()
    assert evaluate(learner.agent(), "random", Rules(2), games=1000, seed=1).interval[0] > 0.62
