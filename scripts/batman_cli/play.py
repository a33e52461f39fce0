"""`batman play`: set up a person's game against agents, in the terminal or the browser."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from batman_cli import play_terminal, play_web
from batman_cli.options import Sample, Trust, agent_names, with_rule_flags
from batman_env import files
from batman_env.agents.loading import REFERENCE, load_for, load_opponents
from batman_env.checks import whole_number
from batman_env.errors import InputError, brief
from batman_env.extras import require_extra
from batman_env.game.game import Game
from batman_env.game.rules import Config, Rules
from batman_env.game.seeds import checked_seed
from batman_env.play.human_game import HumanGame, Named, Saved, SaveFile, read_saved
from batman_env.review import why_no_judge

USUAL_AGENT = "detective"  # It plays well on any board, under any rules.
USUAL_HINT = "master"
USUAL_PAUSE = 0.5


@with_rule_flags
def play(
    config: Config,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT",
            help="One agent for all other seats, or one for each in order of play: repeat the "
            f"flag, or use commas. [default: {USUAL_AGENT}]",
        ),
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in a browser.")] = False,
    seat: Annotated[int | None, typer.Option(help="Your seat. [default: 0]")] = None,
    hint: Annotated[
        str | None, typer.Option(help=f"The agent that gives hints. [default: {USUAL_HINT}]")
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Go on with a saved game, or from where a record stops.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="A new file for the game. [default: batman-game-N.json]")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Decides the deal and the dice. [default: a new one]")
    ] = None,
    pause: Annotated[
        float | None,
        typer.Option(help=f"Seconds between events in a terminal. [default: {USUAL_PAUSE}]"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="For --web. [default: 8765, if free]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Whether --web opens the page.")] = True,
    sample: Sample = False,
    trust: Trust = False,
) -> None:
    """Play against agents, in the terminal or in a browser."""
    _check_flags(web, pause, port, browser)
    if save is not None and os.path.lexists(save) and save != resume:
        raise InputError(f"{save} exists. Go on with it by --resume, or --save to a new file.")
    if save is not None:
        files.check_writable(save)
    saved = Saved(None) if resume is None else read_saved(resume)
    seed = checked_seed(saved.seed if seed is None else seed)
    names = agent_names(against or []) or _opponents_of(saved, resume)
    if resume is None:
        players: dict[str, Any] = {"num_players": len(names) + 1} if 1 < len(names) < 4 else {}
        game = Game(Rules(**players | config.options), seed)
    else:
        game = _resumed(resume, saved, seed, config.options)
    seat = (saved.seat or 0) if seat is None else seat
    whole_number("--seat", seat, 0, game.rules.num_players - 1)

    options = {"sample": sample, "trust": trust}
    agents = load_opponents(game.rules, names, **options)
    names *= len(agents) // len(names)
    opponents = [*map(Named, names, agents)]
    flags = _flags_to_repeat(web, port, browser, hint, sample, trust)
    if hint is None:
        hint = USUAL_AGENT if why_no_judge(game.rules) else USUAL_HINT
    adviser = Named(hint, load_for(game.rules, hint, **options))
    human_game = HumanGame(game, seed, seat, opponents, adviser)
    # A plain record may be someone's data, so only our own save is written over unasked.
    file = save or (resume if saved.opponents else None)
    human_game.file = SaveFile(file, resumed=file == resume)
    if save is not None and (resume is not None or not web):
        human_game.save()
    if web:
        lobby = play_web.open_lobby(
            human_game, opponents, adviser, resume is not None, save, sample, config.options
        )
        play_web.serve(lobby, port, browser, flags)
    else:
        play_terminal.run(human_game, USUAL_PAUSE if pause is None else pause, flags)


def _flags_to_repeat(
    web: bool, port: int | None, browser: bool, hint: str | None, sample: bool, trust: bool
) -> list[str]:
    """What the command that resumes the game needs, since the save file does not hold it."""
    switches = {"--web": web, "--no-browser": not browser, "--sample": sample, "--trust": trust}
    flags = [flag for flag, given in switches.items() if given]
    flags += ["--port", str(port)] if port else []
    return flags + (["--hint", hint] if hint else [])


def _check_flags(web: bool, pause: float | None, port: int | None, browser: bool) -> None:
    if web:
        require_extra("web", "batman play --web")
    if web and pause is not None:
        raise InputError("--pause is for the terminal. The page has a speed control of its own.")
    if not web and (port is not None or not browser):
        raise InputError("--port and --no-browser need --web.")
    if pause is not None and not 0 <= pause <= 60:
        raise InputError(f"--pause must be from 0 to 60 seconds, not {pause}.")


def _opponents_of(saved: Saved, path: Path | None) -> list[str]:
    """A file may come from a stranger, so it cannot make us import a module."""
    for name in saved.opponents:
        if REFERENCE.fullmatch(name):
            raise InputError(
                f"{path}: the opponent {brief(name)} is Python code, which a file may not run. "
                "Name the opponents again with --against."
            )
    return list(saved.opponents) or [USUAL_AGENT]


def _resumed(path: Path, saved: Saved, seed: int, options: dict[str, Any]) -> Game:
    try:
        game = Game.from_record(saved.record, seed)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if game.is_over:
        raise InputError(f"{path}: this game is over. Watch it with batman replay.")
    if changed := game.rules.differences(game.rules.replace(**options)):
        raise InputError(f"{path}: a game keeps its rules, so {changed[0]} cannot change.")
    return game
