"""`Position` lives in `game.py`."""

from batman_env.game.game import Position, replay, viewer_for

__all__ = ["Position", "replay", "viewer_for"]
