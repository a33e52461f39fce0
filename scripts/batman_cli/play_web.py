"""`batman play --web`: start the server, and keep its games when it stops."""

import contextlib
import os
import signal
import sys
import threading
import warnings
import webbrowser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from batman_cli.console import say
from batman_cli.play_terminal import keep
from batman_env.agents.loading import NAMES, load_for
from batman_env.agents.protocols import Agent
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.play.human_game import HumanGame, Named
from batman_env.play.web.lobby import Lobby
from batman_env.replay.scenes import masters_beliefs


def open_lobby(
    human_game: HumanGame,
    opponents: list[Named],
    adviser: Named,
    resumed: bool,
    save_as: Path | None,
    sample: bool,
    options: Mapping[str, Any],
) -> Lobby:
    """It holds `human_game` if that was resumed, and proposes new games like it."""
    rules, seed = human_game.game.rules, human_game.seed
    agents = _built_in_agents(rules, sample)
    if resumed:  # Its own seed would deal the same backs again.
        seed = derive_seed(seed, "resumed", len(human_game.story))
    names, seat = human_game.opponents, human_game.seat
    agents |= dict(opponents)
    lobby = Lobby(
        rules, agents, names, adviser, seed, seat, say, save_as, masters_beliefs(), options
    )
    if resumed:
        lobby.add(human_game)
    return lobby


def serve(lobby: Lobby, port: int | None, browser: bool, flags: Sequence[str]) -> None:
    """The page opens on the lobby's game, if it has one."""
    from batman_env.play.web import server

    running = server.make_server(lobby)
    with server.listen(port) as listener:
        address = f"http://{server.ADDRESS}:{listener.getsockname()[1]}/"
        address += "".join(f"#{key}" for key in lobby.human_games)
        # Closing the terminal, or a polite kill, is as good as Ctrl-C. None cuts a save short.
        for stop in signal.Signals:
            if stop.name in ("SIGINT", "SIGTERM", "SIGHUP"):
                signal.signal(stop, lambda *_: setattr(running, "should_exit", True))
        print(
            f"Play at {address}\nGames are saved as you play. Ctrl-C stops the server.", flush=True
        )
        if browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        running.run([listener])

    notes = [keep(each, flags) for each in reversed(lobby.human_games.copy().values())]
    print("", *notes, sep="\n", flush=True)
    if server.is_busy():
        os._exit(0)  # An orderly exit would free the compiled code that an agent is still running.


def _built_in_agents(rules: Rules, sample: bool) -> dict[str, Agent]:
    """Those that can play on this board. A warning waits until its agent is chosen."""
    agents = {}
    for name in NAMES:
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(InputError):
            agents[name] = load_for(rules, name, sample=sample)
    return agents


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    shown = any(name in os.environ for name in ("DISPLAY", "WAYLAND_DISPLAY"))
    return sys.stdout.isatty() and (shown or sys.platform in ("darwin", "win32"))
