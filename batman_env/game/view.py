"""`View` lives in `game.py`."""

from batman_env.game.game import View

__all__ = ["View"]
