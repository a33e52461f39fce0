"""Stable-Baselines3's `model.zip` as an agent: it is played as it learned, or refused.

SB3's own `load` unpickles parts of the zip, which can run any code and ties the file to library
versions. But beside each pickle SB3 writes a plain description, and for an `MlpPolicy` those and
the weights are enough. Any other policy needs `trust`.
"""

from batman_env.agents.networks.sb3_zip.archive import is_zip
from batman_env.agents.networks.sb3_zip.loading import load_sb3_zip

__all__ = ["is_zip", "load_sb3_zip"]
