"""`batman play` in the terminal."""

import contextlib
import os
import shlex
import sys
import textwrap
import time
from collections.abc import Iterator

import typer

from batman_cli.console import say
from batman_env.errors import brief
from batman_env.play import saves
from batman_env.play.primer import primer
from batman_env.play.sitting import Sitting
from batman_env.render import text, words

WIDTH = 79
INTERRUPTED = 130  # what a shell reports for Ctrl-C
COMMANDS = "hint, rules, board, save or quit"


class Quit(Exception):
    """The person has left the table."""


def run(sitting: Sitting, pause: float) -> None:
    """The game is saved after each decision, so not even a killed process loses it."""
    pause = pause if sys.stdout.isatty() else 0
    if sitting.file is not None:
        saves.save(sitting)  # If that cannot be written, now is the time to hear of it.
    _welcome(sitting)
    try:
        for told in _events(sitting):
            _paragraph(told)
            time.sleep(pause)
        print()
        text.show(text.view_text(sitting.view, sitting.cast, key=False))
        print(words.ending(sitting.view, sitting.cast))
    except Quit:
        pass
    except KeyboardInterrupt:
        print()
        raise typer.Exit(INTERRUPTED) from None
    finally:
        print(keep(sitting))


def keep(sitting: Sitting) -> str:
    """Save the game, and say how to come back to it."""
    path = str(saves.save(sitting))
    quoted = f'"{path}"' if os.name == "nt" else shlex.quote(path)
    if sitting.game.is_over:
        return f"The record is saved. Watch it with: batman replay {quoted}"
    return f"The game is saved. Go on with: batman play --resume {quoted}"


def _events(sitting: Sitting) -> Iterator[str]:
    """The game's words to its end, asking the person on the way."""
    yield from (told for _, told in sitting.story[-3:])
    while True:
        yield from (step.told for step in sitting.advance())
        if sitting.game.is_over:
            return
        if sitting.file is not None:
            _try_to_save(sitting)
        sitting.play(_ask(sitting))
        _try_to_save(sitting)
        print()


def _try_to_save(sitting: Sitting) -> bool:
    """A full disk need not end the game: there may be room by the next move."""
    try:
        saves.save(sitting)
    except OSError as error:
        say(f"Warning: the game is not saved. {error.filename}: {error.strerror}.")
        return False
    return True


def _welcome(sitting: Sitting) -> None:
    board = words.printable(sitting.game.rules.board.name)
    _paragraph(f"Welcome to {board}. You are @{sitting.seat}. {primer(sitting.game.rules)[0][1]}")
    _paragraph(f"At any question you may type {COMMANDS}. Ctrl-C keeps the game.")
    print("", text.game_key(sitting.game.rules.board), "", sep="\n")


def _ask(sitting: Sitting) -> int:
    view = sitting.view
    answers = _answers(sitting)
    _show(sitting, key=False)
    moving = view.phase == "move"
    while True:
        typed = _read("Space> " if moving else "Yes or no> ")
        if typed in answers:
            return answers[typed]
        if typed in ("q", "quit", "exit"):
            raise Quit
        if typed in ("h", "hint"):
            _paragraph(f"Hint: {sitting.hint().said}")
        elif typed in ("r", "rules"):
            for heading, paragraph in primer(view.rules):
                _paragraph(f"{heading}. {paragraph}")
                print()
        elif typed in ("b", "board"):
            _show(sitting, key=True)
        elif typed == "save":
            if _try_to_save(sitting):
                print(f"Saved to {sitting.file}")
        else:
            wrong = "" if typed in ("", "?", "help") else f"{brief(typed)} is not a choice. "
            spaces = ", ".join(map(str, view.legal_actions()))
            choices = f"a space ({spaces}), stay" if moving else "yes, no"
            _paragraph(f"{wrong}Type {choices}, {COMMANDS}.")


def _answers(sitting: Sitting) -> dict[str, int]:
    view = sitting.view
    if view.phase != "move":
        return {"y": view.rules.yes, "yes": view.rules.yes, "n": view.rules.no, "no": view.rules.no}
    answers = {"stay": view.positions[sitting.seat]}
    for space in view.legal_actions():
        answers[str(space)] = space
        # The board shows a space's number with its symbol, as in 12C, and people type that.
        answers[f"{space}{text.symbol(view, space).plain}".lower()] = space
    return answers


def _show(sitting: Sitting, key: bool) -> None:
    """Without the key, a usual question fits 24 rows."""
    view = sitting.view
    print()
    text.show(text.view_text(view, sitting.cast, key))
    _paragraph(sitting.question())
    spaces = words.reachable(view)
    notable = {*view.chip_spaces, *view.rules.board.battle_spaces, view.positions[sitting.seat]}
    entries = [f"{space:>4}  {sitting.describe(space)}" for space in spaces if space in notable]
    for row in range(0, len(entries), 2):
        print("".join(f"{entry:<39} " for entry in entries[row : row + 2]).rstrip())
    if others := [str(space) for space in spaces if space not in notable]:
        _paragraph(f"  or  {' '.join(others)}")


def _read(prompt: str) -> str:
    try:
        with contextlib.suppress(UnicodeDecodeError):
            return input(prompt).strip().lower()
    except EOFError:
        print()
        raise Quit from None
    return "?"


def _paragraph(words_to_say: str) -> None:
    print(textwrap.fill(words_to_say, WIDTH, subsequent_indent="  "), flush=True)
