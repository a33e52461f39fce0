"""Where the `batman` command starts. It imports little, so that it can report what fails early."""

import io
import sys
import warnings
from collections.abc import Sequence

from batman_cli import failures


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. Without `arguments`, it takes the process's own."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A name may not fit the locale's encoding.
    with failures.in_one_line():
        with failures.importing():
            from batman_cli.commands import app
            from batman_cli.console import announce_compiling, say
        with warnings.catch_warnings(), announce_compiling():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            app(args=arguments, prog_name="batman", obj={"owns_process": arguments is None})
