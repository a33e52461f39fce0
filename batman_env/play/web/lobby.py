"""The server's games, and all that the page is told of them. It knows nothing of HTTP."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from batman_env.agents.base import Agent, BuiltInAgent
from batman_env.checks import one_of, whole_number
from batman_env.engine.state import MAX_PLAYERS
from batman_env.errors import AgentError, InputError
from batman_env.game.game import Game
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.play.human_game import HumanGame, Named
from batman_env.play.primer import primer
from batman_env.play.web import pictures
from batman_env.render import words

MAX_GAMES = 32
STORY_LINES = 300

Json = dict[str, Any]


class Refusal(Exception):
    """A request that cannot be met, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Lobby:
    """A request can choose among `agents` by name. Nothing that it sends is ever loaded."""

    def __init__(
        self,
        rules: Rules,
        agents: Mapping[str, Agent],
        opponents: Sequence[str],
        adviser: Named,
        seed: int,
        seat: int = 0,
        report: Callable[[str], None] = print,
    ) -> None:
        """`rules`, `opponents` and `seat` are what the page proposes for a new game."""
        self.human_games: dict[str, HumanGame] = {}  # the one that was used longest ago comes first
        self._rules = {
            players: rules.replace(num_players=players) for players in range(2, MAX_PLAYERS + 1)
        }
        self._agents = dict(agents)
        self._proposed = {"players": rules.num_players, "opponents": [*opponents]}
        self._adviser = adviser
        self._seed = seed
        self._seat = seat
        self._report = report
        self._begun = 0

    def add(self, human_game: HumanGame) -> str:
        if len(self.human_games) >= MAX_GAMES:
            # A finished game makes room if there is one, or else the one idle for longest.
            finished = (key for key, each in self.human_games.items() if each.game.is_over)
            del self.human_games[next(finished, next(iter(self.human_games)))]
        key = secrets.token_urlsafe(12)
        self.human_games[key] = human_game
        return key

    def setup(self) -> Json:
        return self._proposed | {
            "board": words.printable(self._rules[2].board.name),
            "agents": [*self._agents],
            "primers": {players: primer(rules) for players, rules in self._rules.items()},
            "key": pictures.key(),
            "backdrop": pictures.of(Game(self._rules[MAX_PLAYERS], 0).view(None), words.STRANGERS),
        }

    def begin(self, request: object) -> Json:
        players, names = _fields(request, "players", "opponents")
        rules = self._rules[whole_number("players", players, 2, MAX_PLAYERS)]
        if not isinstance(names, list) or len(names) != players - 1:
            raise InputError(f"{players} players need a list of {players - 1} opponents.")
        opponents = [
            Named(name, self._agents[one_of("agent", name, self._agents)]) for name in names
        ]
        for _, agent in (*opponents, self._adviser):
            if isinstance(agent, BuiltInAgent):
                agent.check_rules(rules)
        # The first game is the one that the terminal deals from the same seed.
        seed = derive_seed(self._seed, "game", self._begun) if self._begun else self._seed
        self._begun += 1
        seat = self._seat % players
        return self.look(
            self.add(HumanGame(Game(rules, seed), seed, seat, opponents, self._adviser))
        )

    def look(self, key: str) -> Json:
        """The steps that the page has not been sent, and the position after them."""
        human_game = self._find(key)
        story, steps, trouble = human_game.story[-STORY_LINES:], [], ""
        try:
            for player, told, view in human_game.advance():
                steps.append({"player": player, "told": told, **pictures.of(view, human_game.cast)})
        except AgentError as error:
            trouble = self._hushed(error)
        view = human_game.view
        asked = view.to_act == human_game.seat
        spaces = words.reachable(view) if asked else []
        return {
            "id": key,
            "event": len(human_game.story),
            "players": view.rules.num_players,
            "seat": human_game.seat,
            "story": story,
            "steps": steps,
            **pictures.of(view, human_game.cast),
            "over": view.is_over,
            "trouble": trouble,
            "prompt": human_game.question() if asked else words.situation(view, human_game.cast),
            "moves": [
                {"action": space, "about": human_game.describe(space), **place}
                for space, place in pictures.places(view, spaces).items()
            ],
            "answers": [
                {"action": action, "label": words.action_name(view, action)}
                for action in view.legal_actions()
                if action >= view.rules.yes
            ],
        }

    def play(self, key: str, request: object) -> Json:
        action, event = _fields(request, "action", "event")
        human_game = self._asked(key)
        # A double click, or a second tab, must not answer a question that nobody has read.
        if whole_number("event", event, 0) != len(human_game.story):
            raise Refusal(409, "The game has moved on.")
        human_game.play(action)
        return self.look(key)

    def hint(self, key: str) -> Json:
        human_game = self._asked(key)
        try:
            said, chances = human_game.hint()
        except AgentError as error:
            raise Refusal(500, self._hushed(error)) from None
        best = max(chances, key=chances.__getitem__)
        return {
            "said": said,
            "action": best,
            **pictures.of(human_game.view, human_game.cast, chances),
        }

    def record(self, key: str) -> Json:
        game = self._find(key).game
        if not game.is_over:
            raise Refusal(403, "A record shows every back, so it is kept until the game is over.")
        return game.record()

    def leave(self, key: str) -> Json:
        self._find(key)
        del self.human_games[key]
        return {}

    def _find(self, key: str) -> HumanGame:
        if key not in self.human_games:
            raise Refusal(404, "The server no longer has that game.")
        self.human_games[key] = self.human_games.pop(key)
        return self.human_games[key]

    def _asked(self, key: str) -> HumanGame:
        human_game = self._find(key)
        if human_game.game.to_act != human_game.seat:
            raise Refusal(409, "It is not your turn.")
        return human_game

    def _hushed(self, error: AgentError) -> str:
        """An agent's error may quote what it knows, so only the terminal gets it."""
        self._report(f"Error: {error}")
        return "An agent failed, and the server's terminal says why. Reload to ask it again."


def _fields(request: object, *names: str) -> list[Any]:
    if not isinstance(request, dict) or request.keys() != set(names):
        raise InputError(f"The request must be an object with {' and '.join(names)}, and no more.")
    return [request[name] for name in names]
