"""Training with Stable-Baselines3. It needs the `train` extra."""

from batman_env.extras import require_extra

require_extra("train", "Training")

from batman_training.vec_env import make_vec_env  # noqa: E402

__all__ = ["make_vec_env"]
