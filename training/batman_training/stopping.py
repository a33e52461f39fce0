"""Signals that ask a run to save its work and stop."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from batman_env.workers.base import stop_requested


@contextlib.contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yields whether to stop after this update. A second signal stops at once."""
    heard: list[int] = []

    def on_signal(number: int) -> None:
        if heard and signal.Signals(number).name != "SIGHUP":  # A closing terminal sends two.
            raise KeyboardInterrupt
        heard.append(number)

    with handling_signals(on_signal):
        yield lambda: bool(heard) or stop_requested()


@contextlib.contextmanager
def handling_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """Ctrl-C, SIGTERM, a closed terminal and Windows' Ctrl-Break, where this thread may."""
    known = signal.Signals.__members__
    numbers = [known[name] for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if name in known]
    is_main = threading.current_thread() is threading.main_thread()
    # A signal that is ignored stays so: `nohup` and our worker processes rely on that.
    before = {
        number: signal.signal(number, lambda number, _frame: handle(number))
        for number in numbers
        if is_main and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
