"""Version 0 of the PettingZoo environment. New rules or observations make a new version.

The environment makes the checks of PettingZoo's standard wrappers itself, since the wrappers cost
several times a whole step. So `env` and `raw_env` are the same.
"""

from batman_env.envs.aec import BatmanEnv

env = raw_env = BatmanEnv

__all__ = ["env", "raw_env"]
