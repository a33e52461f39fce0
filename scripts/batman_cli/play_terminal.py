"""`batman play` in the terminal, and what that says when a game is left, also in the browser."""

import contextlib
import sys
import textwrap
import threading
import time
from collections.abc import Iterator, Sequence

import typer

from batman_cli.console import say
from batman_cli.failures import INTERRUPTED
from batman_cli.review import print_review
from batman_env.errors import brief
from batman_env.play.human_game import HumanGame, command_line, command_to_resume
from batman_env.render import text, words
from batman_env.render.words import printable, score_text
from batman_env.review import why_no_judge
from batman_env.text.position import answers
from batman_env.text.rules import primer

WIDTH = 79
PATIENCE = 0.3  # seconds of silence before the terminal says who is thinking
COMMANDS = "hint, rules, board, save or quit"


class Quit(Exception):
    """The person has left the table."""


def run(human_game: HumanGame, pause: float, flags: Sequence[str]) -> None:
    """The game is saved after each decision, so not even a killed process loses it."""
    pause = pause if sys.stdout.isatty() else 0
    _welcome(human_game)
    try:
        for told in _events(human_game):
            _paragraph(told)
            time.sleep(pause)
        _try_to_save(human_game)
        _show_end(human_game)
        _offer_review(human_game)
    except Quit:
        pass
    except KeyboardInterrupt:
        print()
        raise typer.Exit(INTERRUPTED) from None
    finally:
        print(keep(human_game, flags))


def keep(human_game: HumanGame, flags: Sequence[str]) -> str:
    """Save the game, and say how to come back to it. `flags` are those that no file holds."""
    warning = human_game.try_to_save()
    path = human_game.file.rescue(human_game.saved()) if warning else human_game.file.path
    assert path is not None
    what = "record" if human_game.game.is_over else "game"
    saved = f"{warning}\nA copy is in a temporary folder." if warning else f"The {what} is saved."
    if human_game.game.is_over:
        told = f"{saved} Watch it with: {command_line('replay', str(path))}"
        if not why_no_judge(human_game.game.rules):
            told += f"\nSee its luck and mistakes with: {command_line('review', str(path))}"
        return told
    return f"{saved} Go on with: {command_to_resume(path, human_game.opponents, flags)}"


def _events(human_game: HumanGame) -> Iterator[str]:
    """The game's words to its end, asking the person on the way."""
    yield from (told for _, told in human_game.story[-3:])
    while True:
        steps = human_game.advance()
        while True:
            with _notice(human_game.waiting_for()):
                step = next(steps, None)
            if step is None:
                break
            yield step.told
        if human_game.game.is_over:
            return
        if human_game.file.path is not None:
            _try_to_save(human_game)
        human_game.play(_ask(human_game))
        _try_to_save(human_game)
        print()


@contextlib.contextmanager
def _notice(message: str) -> Iterator[None]:
    """On a terminal, show the message for as long as something slow goes on."""
    if not sys.stdout.isatty():
        yield
        return
    timer = threading.Timer(PATIENCE, print, [message], {"end": "", "flush": True})
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        print("\r" + " " * len(message), end="\r", flush=True)


def _try_to_save(human_game: HumanGame) -> bool:
    if warning := human_game.try_to_save():
        say(f"Warning: {warning}")
    return not warning


def _show_end(human_game: HumanGame) -> None:
    view, cast = human_game.view, human_game.cast
    print()
    text.show(text.view_text(view, cast, key=False))
    print("", score_text(view, cast), "", words.ending(view, cast), sep="\n")


def _offer_review(human_game: HumanGame) -> None:
    """Only a person is asked. A script that feeds the moves expects no further question."""
    offered = sys.stdin.isatty() and not why_no_judge(human_game.game.rules)
    if offered and _read("\nReview your luck and mistakes? Yes or no> ") in ("y", "yes"):
        print()
        print_review(human_game.record(), human_game.cast)
    print()


def _welcome(human_game: HumanGame) -> None:
    board = printable(human_game.game.rules.board.name)
    _paragraph(
        f"Welcome to {board}. You are @{human_game.seat}. {primer(human_game.game.rules)[0][1]}"
    )
    _paragraph(f"At any question you may type {COMMANDS}. Ctrl-C keeps the game.")
    print("", text.game_key(human_game.game.rules.board), "", sep="\n")


def _ask(human_game: HumanGame) -> int:
    view = human_game.view
    actions = _answers(human_game)
    _show(human_game, key=False)
    moving = view.phase == "move"
    while True:
        typed = _read("Space> " if moving else "Yes or no> ")
        if typed in actions:
            return actions[typed]
        if typed in ("q", "quit", "exit"):
            raise Quit
        if typed in ("h", "hint"):
            with _notice("Working out a hint..."):
                hint = human_game.hint()
            _paragraph(f"Hint: {hint.said}")
        elif typed in ("r", "rules"):
            for heading, paragraph in primer(view.rules):
                _paragraph(f"{heading}. {paragraph}")
                print()
        elif typed in ("b", "board"):
            _show(human_game, key=True)
        elif typed == "save":
            if _try_to_save(human_game):
                print(f"Saved to {human_game.file.path}")
        else:
            wrong = "" if typed in ("", "?", "help") else f"{brief(typed)} is not a choice. "
            spaces = ", ".join(map(str, view.legal_actions()))
            choices = f"a space ({spaces}), stay" if moving else "yes, no"
            _paragraph(f"{wrong}Type {choices}, {COMMANDS}.")


def _answers(human_game: HumanGame) -> dict[str, int]:
    view = human_game.view
    typed = answers(view)
    if view.phase != "move":
        return typed | {word[0]: action for word, action in typed.items()}
    typed["stay"] = view.positions[human_game.seat]
    for space in view.legal_actions():
        # The board shows a space's number with its symbol, as in 12C, and people type that.
        typed[f"{space}{text.symbol(view, space).plain}".lower()] = space
    return typed


def _show(human_game: HumanGame, key: bool) -> None:
    """Without the key, a usual question fits 24 rows."""
    view = human_game.view
    print()
    text.show(text.view_text(view, human_game.cast, key))
    _paragraph(human_game.question())
    spaces = view.reachable
    notable = {*view.chip_spaces, *view.rules.board.battle_spaces, view.positions[human_game.seat]}
    entries = [f"{space:>4}  {human_game.describe(space)}" for space in spaces if space in notable]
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
