"""Version 2 of the environment: the same games, in a form that stock learners learn from.

Its reward teaches against any opponent, and its actions mean something without a mask. The
environment makes the checks of PettingZoo's standard wrappers itself, so `env` and `raw_env` are
the same.
"""

from typing import Any

from batman_env.envs.aec import BatmanEnvV2
from batman_env.envs.parallel import BatmanParallelEnvV2
from batman_env.forms.v2 import SPACE_FACTS
from batman_env.game.batch import Batch
from batman_env.rollout.options import make_batch

env = raw_env = BatmanEnvV2
parallel_env = BatmanParallelEnvV2

__all__ = ["SPACE_FACTS", "batch", "env", "parallel_env", "raw_env"]


def batch(size: int, seed: int | None = None, **options: Any) -> Batch:
    """A `Batch` of this version, in which the caller plays every seat of many games.

    Args:
        size: the number of games.
        seed: decides the deals and the dice. None draws one at the first reset.
        **options: `reward`, `actions`, `sees` and `hide` as in `env`; and the other arguments of
            `Batch`, such as `threads`, `rules` and `num_players`.
    """
    return make_batch(2, size, seed, options)
