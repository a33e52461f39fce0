"""The environments' render modes."""

from collections.abc import Collection
from typing import Any

from batman_env.checks import one_of
from batman_env.game.view import View

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 2


class Renderer:
    def __init__(self, mode: str | None, allowed: Collection[str] = RENDER_MODES) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, allowed)

    def render(self, view: View) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        pass
