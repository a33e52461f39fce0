"""`batman play --web`: start the server, and keep its games when it stops."""

import contextlib
import os
import signal
import sys
import threading
import warnings
import webbrowser

from batman_cli.console import say
from batman_cli.play_terminal import keep
from batman_env.agents.base import Agent
from batman_env.agents.loading import NAMES, load_for
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_env.play.human_game import HumanGame, Named
from batman_env.play.web.lobby import Lobby


def serve(
    human_game: HumanGame,
    opponents: list[Named],
    adviser: Named,
    resumed: bool,
    port: int | None,
    browser: bool,
    sample: bool,
) -> None:
    """The page opens on `human_game` if that was resumed, or else proposes a game like it."""
    from batman_env.play.web import server

    rules = human_game.game.rules
    agents = _built_in_agents(rules, sample) | dict(opponents)
    lobby = Lobby(
        rules, agents, human_game.opponents, adviser, human_game.seed, human_game.seat, say
    )
    with server.listen(port) as listener:
        address = f"http://{server.ADDRESS}:{listener.getsockname()[1]}/"
        address += f"#{lobby.add(human_game)}" if resumed else ""
        # Closing the terminal, or a polite kill, keeps the games as Ctrl-C does.
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            print(f"Play at {address}\nCtrl-C stops the server and saves your game.", flush=True)
            if browser and _has_desktop():
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.make_server(lobby).run([listener])

    latest_first = list(reversed(lobby.human_games.values()))
    if latest_first and not resumed:
        latest_first[0].file = human_game.file
    notes = [keep(each) for each in latest_first if each.file or not each.game.is_over]
    print("", *notes, sep="\n")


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
