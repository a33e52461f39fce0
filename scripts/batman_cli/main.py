"""The `batman` command, and how its errors reach the user."""

import io
import sys
import warnings
from collections.abc import Sequence

import typer

from batman_cli import benchmark, board, evaluate, exploit, play, replay, results, tournament, train
from batman_cli.console import announce_compiling, say
from batman_env.errors import InputError
from batman_env.extras import MissingExtraError

app = typer.Typer(
    help="Train, evaluate and watch agents for the Batman Returns 3-D Board Game. Unofficial.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    train.train,
    evaluate.evaluate,
    tournament.tournament,
    exploit.exploit,
    results.results,
    play.play,
    replay.replay,
    board.board,
    benchmark.benchmark,
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A name may not fit the locale's encoding.
    try:
        with warnings.catch_warnings(), announce_compiling():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            app(args=arguments, prog_name="batman")
    except (InputError, MissingExtraError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)
