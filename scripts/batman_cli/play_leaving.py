"""Leaving the table of `batman play`: the last save, and the commands that lead back to it."""

import os
import shlex
import subprocess
from collections.abc import Sequence

from batman_env.agents.loading import REFERENCE
from batman_env.play.human_game import HumanGame


def keep(human_game: HumanGame, flags: Sequence[str]) -> str:
    """Save the game, and say how to come back to it. `flags` are those that no file holds."""
    warning = human_game.try_to_save()
    path = str(human_game.file.rescue(human_game.saved()) if warning else human_game.file.path)
    what = "record" if human_game.game.is_over else "game"
    saved = f"{warning}\nA copy is in a temporary folder." if warning else f"The {what} is saved."
    if human_game.game.is_over:
        return (
            f"{saved} Watch it with: {_command('replay', path)}\n"
            f"See its luck and mistakes with: {_command('review', path)}"
        )
    if any(map(REFERENCE.fullmatch, human_game.opponents)):  # A file may not name code to run.
        flags = [*flags, *(part for name in human_game.opponents for part in ("--against", name))]
    return f"{saved} Go on with: {_command('play', *flags, '--resume', path)}"


def _command(*parts: str) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["batman", *parts])
