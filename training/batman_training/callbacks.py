"""Users' SB3 callbacks, which see a run as one call of `learn`."""

from collections.abc import Sequence

from stable_baselines3.common.callbacks import BaseCallback, CallbackList

from batman_env.errors import InputError, brief


class RunCallbacks(CallbackList):
    """The trainer calls `learn` for each update, and the callbacks start and end only once."""

    def __init__(self, callbacks: BaseCallback | Sequence[BaseCallback]) -> None:
        listed = list(callbacks) if isinstance(callbacks, Sequence) else [callbacks]
        for callback in listed:
            if not isinstance(callback, BaseCallback):
                raise InputError(f"callbacks must be SB3 callbacks, not {brief(callback)}.")
        super().__init__(listed)
        self.want_to_stop = False
        self._started = False

    def end(self) -> None:
        if self._started:
            super()._on_training_end()

    def _init_callback(self) -> None:
        if not self._started:
            super()._init_callback()

    def _on_training_start(self) -> None:
        if not self._started:
            self._started = True
            super()._on_training_start()

    def _on_step(self) -> bool:
        self.want_to_stop = not super()._on_step()
        return not self.want_to_stop

    def _on_training_end(self) -> None:
        pass
