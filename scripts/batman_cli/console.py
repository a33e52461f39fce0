"""Output. Results go to standard output, and everything else to standard error."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event
from rich import progress
from rich.console import Console


def console() -> Console:
    """For tables. Users' names stay plain text, never markup."""
    return Console(markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yields `update(share_done, note="")`. It shows on a terminal, and is quiet in a pipe."""
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        redirect_stdout=False,
        transient=True,
    )
    task = bar.add_task(title, total=1.0, note="")
    with bar:
        yield lambda share_done, note="": bar.update(task, completed=share_done, note=note)


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, _event: object) -> None:
        if not self.said:
            self.said = True
            say("Compiling the game. This takes up to half a minute, and is kept for later runs.")

    def on_end(self, _event: object) -> None:
        pass


def announce_compiling() -> contextlib.AbstractContextManager[Any]:
    return event.install_listener("numba:compile", _CompileNotice())
