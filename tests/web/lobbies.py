"""A lobby to test, and a real server for it."""

import contextlib
import threading

from batman_env import Rules, load_agent
from batman_env.play.human_game import Named
from batman_env.play.web import server
from batman_env.play.web.lobby import Lobby

SEED = 7_654_321_987


def make_lobby(rules=None, report=print, **more_agents):
    agents = {name: load_agent(name) for name in ("greedy", "random")} | more_agents
    adviser = Named("greedy", agents["greedy"])
    return Lobby(rules or Rules(), agents, ["greedy"], adviser, SEED, report=report)


@contextlib.contextmanager
def serving(lobby):
    """Yields the page's address."""
    running = server.make_server(lobby)
    with server.listen(0) as listener:
        thread = threading.Thread(target=running.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield "http://{}:{}/".format(*listener.getsockname())
        finally:
            running.should_exit = True
            thread.join(30)
