"""Version 1 of the environment: the games of `batman_v0`, in a form that stock learners learn from.

The environment makes the checks of PettingZoo's standard wrappers itself, so `env` and `raw_env`
are the same.
"""

from typing import Any

from batman_env.envs.aec import BatmanEnvV1
from batman_env.envs.parallel import BatmanParallelEnv
from batman_env.forms.v1 import SPACE_FACTS
from batman_env.game.batch import BATCH_OPTIONS, Batch
from batman_env.rollout.options import form_and_rules

env = raw_env = BatmanEnvV1
parallel_env = BatmanParallelEnv

__all__ = ["SPACE_FACTS", "batch", "env", "parallel_env", "raw_env"]


def batch(size: int, seed: int | None = None, **options: Any) -> Batch:
    """A `Batch` of this version, in which the caller plays every seat of many games.

    Args:
        size: the number of games.
        seed: decides the deals and the dice. None draws one at the first reset.
        **options: `reward`, `actions`, `sees` and `hide` as in `env`; and the other arguments of
            `Batch`, such as `threads`, `rules` and `num_players`.
    """
    own = {name: options.pop(name) for name in BATCH_OPTIONS if name in options}
    form, rules = form_and_rules(1, options, *BATCH_OPTIONS)
    return Batch(size, seed, form=form, rules=rules, **own)
