import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from batman_env import Batch, Game, batman_v0, load_agent
from batman_env.files import read_json
from tests.libraries.examples import check_training, import_example


def test_the_torch_example_trains_with_masks(monkeypatch, tmp_path, capsys):
    legal, masks = [], None

    class WatchedBatch(Batch):
        def reset(self):
            nonlocal masks
            step = super().reset()
            masks = step.action_mask
            return step

        def step(self, actions):
            nonlocal masks
            legal.extend(masks[np.arange(self.size), actions])
            step = super().step(actions)
            masks = step.action_mask
            return step

    example = import_example("torch_ppo", monkeypatch)
    monkeypatch.setattr(example, "Batch", WatchedBatch)
    check_training(example, legal, tmp_path / "agent.safetensors", capsys)


def test_the_sb3_example_has_masks_in_its_workers_and_in_its_callback(
    monkeypatch, tmp_path, capsys
):
    in_training, in_evaluation = [], []
    for kind, legal in ((SubprocVecEnv, in_training), (DummyVecEnv, in_evaluation)):

        def watched(env, actions, step_async=kind.step_async, legal=legal):
            legal.extend(get_action_masks(env)[np.arange(env.num_envs), actions])
            step_async(env, actions)

        monkeypatch.setattr(kind, "step_async", watched)

    example = import_example("sb3_ppo", monkeypatch)
    monkeypatch.setattr(example, "WORKERS", 2)
    monkeypatch.setattr(example, "EVALUATION_GAMES", 2)
    make_vec_env = example.make_vec_env
    # The two runs without steps need no workers, each of which takes seconds to import torch.
    kinds = iter([DummyVecEnv, None] * 2 + [SubprocVecEnv, None])
    monkeypatch.setattr(
        example,
        "make_vec_env",
        lambda *args, **options: make_vec_env(*args, **options | {"vec_env_cls": next(kinds)}),
    )
    check_training(example, in_training, tmp_path / "model.zip", capsys)
    assert in_evaluation
    assert all(in_evaluation)


@pytest.mark.heavy
def test_the_ismcts_example_leaves_a_whole_game(monkeypatch, tmp_path):
    import_example("openspiel_ismcts", monkeypatch).main(tmp_path / "game.json", simulations=2)
    assert Game.from_record(read_json(tmp_path / "game.json")).is_over


def test_returns_follow_each_seats_own_decisions(monkeypatch):
    lambda_returns = import_example("torch_ppo", monkeypatch).lambda_returns
    values = np.array([1, 2, 3, 4, 5, 6], np.float32)[:, None]
    players = np.array([0, 1, 1, 0, 1, 0])[:, None]
    rewards = np.zeros((6, 1, 2))
    rewards[2, 0] = 8, 16  # Seat 0 is paid on seat 1's move.
    ends, never = np.arange(6)[:, None] == 2, np.zeros((6, 1), bool)

    ended = lambda_returns(values, players, rewards, ends, never, 0.5, 0.25)[:, 0]
    np.testing.assert_equal(ended, [8, 0.5 * (0.75 * 3 + 0.25 * 16), 16, 0.5 * 6, np.nan, np.nan])
    cut_short = lambda_returns(values, players, rewards, never, ends, 0.5, 0.25)[:, 0]
    np.testing.assert_equal(cut_short[:3], [np.nan, 0.5 * 3, np.nan])


@pytest.mark.parametrize("seed", range(4))
def test_the_shaped_rewards_are_the_same_by_either_way_of_reading_them(monkeypatch, seed):
    shaping = import_example("shaping", monkeypatch)
    env, greedy = shaping.ShapedAECEnv(batman_v0.env(num_players=2)), load_agent("greedy", seed)
    env.reset(seed=seed)
    game, stays = env.unwrapped.game, np.zeros(2)
    by_last, by_step = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        by_last[agent] += env.last()[1]
        action = None if game.is_over else greedy.act(game.view(game.player))
        if action is not None:
            stays[game.player] += action == game.positions[game.player]
        env.step(action)
        for each, reward in env.rewards.items():
            by_step[each] += reward

    for seat, agent in enumerate(env.possible_agents):
        share = (seat in game.result.winners) / max(len(game.result.winners), 1)
        total = 10 * share + shaping.progress(game.view(seat).observation) - 0.5 * stays[seat]
        assert (by_last[agent], by_step[agent]) == pytest.approx((total, total), abs=1e-4)
