import copy
import warnings

import numpy as np
import pytest
import torch

from batman_env import Batch, Form, InputError, Rules
from batman_env.agents.networks.mlp import NetworkAgent
from batman_env.evaluation import evaluate
from batman_training import make_vec_env
from batman_training.ppo import PpoLearner
from batman_training.settings import Settings
from batman_training.storage import Checkpoint
from batman_training.training_env import Shaped

V1 = Form(1)
SMALL = {"players": (2,), "games": 32, "rollout_steps": 8, "batch_size": 128, "steps": 10**9}


def learner(updates=1, **changes):
    made = PpoLearner(Settings(**SMALL | changes), Rules(2))
    while made.steps < updates * made.settings.games * made.settings.rollout_steps:
        made.update()
    return made


def positions(players, form=V1):
    batch = Batch(256, seed=3, form=form, num_players=players)
    step = batch.reset()
    for _ in range(150):
        step = batch.step(batch.random_actions())
    return step.observation, step.action_mask


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@pytest.mark.parametrize("network", ["tells", "spaces", "mlp"])
@pytest.mark.parametrize("players", [2, 4])
def test_the_numpy_network_picks_what_the_torch_policy_picks(network, players):
    trained = learner(3, network=network)
    observations, masks = positions(players, trained.settings.form)
    wanted, _ = trained.model.predict(observations, action_masks=masks, deterministic=True)
    found = trained.agent().act_batch(observations, masks)
    with torch.no_grad():
        chances = trained.model.policy.get_distribution(torch.tensor(observations), masks)
    chances, rows = chances.distribution.probs.numpy(), np.arange(len(masks))
    # Mirror-image spaces can tie, and then rounding picks either.
    assert chances[rows, found] == pytest.approx(chances[rows, wanted], abs=1e-6)
    assert (found == wanted).mean() > 0.95
    assert len(set(found)) > 10


def test_the_policy_samples_legal_actions_with_the_chances_that_it_reports():
    policy = learner(3).model.policy
    observations, masks = (np.repeat(array[:1], 4000, axis=0) for array in positions(2))
    with torch.no_grad():
        actions, _, log_chances = policy(torch.tensor(observations), action_masks=masks)
        _, again, _ = policy.evaluate_actions(
            torch.tensor(observations), actions, torch.tensor(masks)
        )
    assert masks[0, actions].all()
    assert torch.allclose(log_chances, again)
    shares = np.bincount(actions) / 4000
    assert shares[actions] == pytest.approx(log_chances.exp().numpy(), abs=0.03)


@pytest.mark.parametrize("network", ["tells", "spaces"])
def test_the_compiled_last_layer_has_the_values_and_gradients_of_plain_torch(network):
    policy = learner(3, network=network, learning_rate=0.03).model.policy
    observations, masks = map(torch.tensor, positions(4))
    actions = torch.multinomial(masks.float(), 1)[:, 0]
    gradients = torch.randn(2, len(actions))

    def with_gradients(log_probs, entropies):
        loss = (gradients[0] * log_probs + gradients[1] * entropies).sum()
        return [log_probs, entropies, *torch.autograd.grad(loss, [*policy.actor.parameters()])]

    plain = policy.get_distribution(observations, masks.numpy())
    wanted = with_gradients(plain.log_prob(actions), plain.entropy())
    found = with_gradients(*policy.evaluate_actions(observations, actions, masks)[1:])
    for one, other in zip(found, wanted, strict=True):
        assert other.abs().max() > 0.01
        assert torch.allclose(one, other, atol=1e-4 * other.abs().max().item())


def test_the_buffer_of_features_gives_each_step_once_with_its_own_action():
    model = learner(2, learning_rate=0.0).model
    advantages = []
    for batch in model.rollout_buffer.get(64):
        values, log_probs, _ = model.policy.evaluate_actions(batch.observations, batch.actions)
        assert torch.allclose(log_probs, batch.old_log_prob, atol=1e-5)
        assert torch.allclose(values[:, 0] + batch.advantages, batch.returns, atol=1e-5)
        advantages += batch.advantages.tolist()
    assert sorted(advantages) == sorted(model.rollout_buffer.advantages.ravel().tolist())


def test_a_short_run_learns_to_beat_random():
    trained = PpoLearner(Settings(players=(2,), steps=80_000, seed=7), Rules(2))
    while trained.share_done < 1:
        trained.update()
    result = evaluate(trained.agent(), "random", Rules(2), games=2000, seed=1)
    assert result.interval[0] > 0.65


def test_one_seed_gives_one_network():
    one, again, other = (learner(2, opponents="self", seed=s).network() for s in (1, 1, 2))
    assert same(one.weights, again.weights)
    assert not same(one.weights, other.weights)


def test_one_run_learns_at_tables_of_every_size():
    trained = learner(players=(2, 3, 4), opponents="self")
    seated = trained.model.rollout_buffer.observations[..., Rules().observation_layout["seated"]]
    assert set(np.unique(seated.sum(axis=-1))) == {2, 3, 4}


def test_a_snapshot_stays_frozen_while_the_learner_moves_on():
    trained = learner(opponents="self")
    snapshot = trained.league.snapshots[0].network
    before = copy.deepcopy(snapshot.weights)
    trained.update()
    assert same(snapshot.weights, before)
    assert not same(trained.network().weights, before)


def test_a_checkpoint_restores_everything_and_goes_on_with_new_deals(tmp_path):
    options = {"opponents": "self", "snapshot_steps": 300}
    first, resumed = learner(0, **options), learner(0, **options)

    def deals(each):
        return {row.tobytes() for row in each.env.unwrapped.games.arena.states["chip_space"]}

    seen = set()
    for _ in range(5):
        first.update()
        seen |= deals(first)
    first.checkpoint().write(tmp_path / "checkpoint")
    resumed.restore(Checkpoint.read(tmp_path / "checkpoint"))

    assert resumed.steps == first.steps == 5 * 256
    assert same(resumed.model.policy.state_dict(), first.model.policy.state_dict())
    old, new = (each.model.policy.optimizer.state_dict()["state"] for each in (first, resumed))
    assert old and all(same(old[index], new[index]) for index in old)
    assert len(resumed.league.snapshots) == 3
    pairs = zip(first.league.snapshots, resumed.league.snapshots, strict=True)
    for one, other in pairs:
        assert same(one.network.weights, other.network.weights)
        assert (one.wins, one.games) == (other.wins, other.games)
    resumed.update()
    assert not deals(resumed) & seen


def test_shaping_adds_nothing_to_a_whole_game():
    env = Shaped(make_vec_env(16, "greedy", seed=0, num_players=3), Rules(3), weight=1, gamma=1)
    agent, totals, ended, shaped = (
        NetworkAgent(learner(network="spaces").network()),
        np.zeros(16),
        0,
        0,
    )
    observations = env.reset()
    for _ in range(200):
        masks = env.env_method("action_masks")
        observations, rewards, dones, infos = env.step(agent.act_batch(observations, masks))
        totals += rewards
        shaped += np.count_nonzero(rewards[~dones])
        for row in dones.nonzero()[0]:
            assert totals[row] == pytest.approx(infos[row]["episode"]["r"], abs=1e-5)
            totals[row], ended = 0, ended + 1
    assert ended > 50 and shaped > 50


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ({"seconds": -1}, "seconds must be a number"),
        ({"seconds": float("nan")}, "seconds must be a number"),
        ({"steps": 1.5}, "steps must be a whole number"),
        ({"gamma": "high"}, "gamma must be a number"),
        ({"players": [2, 5]}, "players must be"),
        ({"players": [2, 2]}, "twice"),
        ({"opponents": []}, "one agent or more"),
        ({"opponents": ["self", "greedy"]}, "every other seat"),
        ({"network": "space"}, "Did you mean 'spaces'"),
        ({"opponents": ["greedy", "mirror"]}, "every other seat"),
        ({"learner": "value", "clip_range": 0.1}, "no use for clip_range"),
        ({"noise": 0.1}, "no use for noise"),
        ({"luck_free": "no"}, "true or false"),
        ({"luck_free": True, "reward": "points"}, "luck_free is for"),
        ({"baseline_weights": [1, 2]}, "one number for each"),
        ({"games": "many"}, "games must be a whole number"),
        ({"batch_size": 1000}, "must divide"),
        ({"games": 65536, "rollout_steps": 65536}, "at most"),
    ],
)
def test_an_impossible_setting_is_refused_with_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_json(given)


@pytest.mark.parametrize(
    "given", [{"games": 64}, {"games": 192}, {"batch_size": 4096}, {"games": 16, "batch_size": 256}]
)
def test_settings_that_fitted_the_defaults_of_the_first_release_still_fit(given):
    assert given.items() <= Settings(**given).to_json().items()


def test_an_mlp_whose_version_an_ablation_changes_says_so():
    with pytest.warns(UserWarning, match="Give version=1"):
        assert Settings(network="mlp", hide="roll").form.version == 1
    with warnings.catch_warnings(action="error"):
        (
            Settings(network="mlp"),
            Settings(network="mlp", version=1, hide="roll"),
            Settings(hide="roll"),
        )


def test_imitation_starts_a_run_near_the_detectives_play():
    def win_rate(**changes):
        agent = learner(players=(2, 4), learning_rate=0.0, **changes).agent()
        return evaluate(agent, "random", Rules(2, max_turns=200), games=400, seed=1).win_rate

    assert win_rate() < 0.4 < 0.6 < win_rate(imitation_steps=100_000)


@pytest.mark.parametrize("network", ["spaces", "mlp"])
def test_imitation_comes_once_before_the_first_update(network):
    still = {"network": network, "learning_rate": 0.0}
    plain = learner(**still).network().weights
    once, twice = (learner(n, imitation_steps=1000, **still).network().weights for n in (1, 2))
    assert same(once, twice) and not same(once, plain)
