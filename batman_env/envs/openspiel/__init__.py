"""The game for OpenSpiel. Importing this package registers it as `python_batman_returns`."""

from batman_env.envs.openspiel.game import BatmanGame, BatmanState

__all__ = ["BatmanGame", "BatmanState"]
