"""`batman_v2` is frozen: other observations, actions or rewards make a new version."""

import hashlib

import gymnasium
import numpy as np
import pytest

PINS = {
    "6ceb6133ef06d037": {"num_players": 2},
    "51aa20f95205b349": {"num_players": 4, "opponents": "greedy"},
    "f48bd5e2ad8a0a8b": {
        "num_players": 3,
        "opponents": "detective",
        "actions": "goals",
        "free_for_all": "race",
    },
    "6a3c1085f1aa953d": {"variant": "tiny", "sees": "hands"},
}


def trace(options):
    """Half of the actions have the most merit, and the others are any at all, legal or not."""
    env = gymnasium.make_vec("batman_env:batman/Returns-v2", 16, **options)
    actions, digest = env.single_action_space.n, hashlib.sha256()
    vectors, _ = env.reset(seed=0)
    for step in range(200):
        best = vectors[:, env.observation_layout["spaces"]][:, 3::4].argmax(axis=1)
        whims = (7 * step + 11 * np.arange(16)) % actions
        vectors, *results, info = env.step(best % actions if step % 2 else whims)
        for array in (vectors, *results, *(info[key] for key in sorted(info))):
            digest.update(np.asarray(array, "<f4").tobytes())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("pin", PINS)
def test_a_seed_gives_the_same_observations_and_rewards(pin):
    assert trace(PINS[pin]) == pin
