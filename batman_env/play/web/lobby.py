"""The server's games, and all that a page is told of them. It knows nothing of HTTP.

Until a game ends, what the page is told is made from the person's view alone.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from batman_env.agents.protocols import Agent, BuiltInAgent
from batman_env.checks import one_of, whole_number
from batman_env.engine.state import MAX_PLAYERS
from batman_env.errors import AgentError, InputError
from batman_env.game.game import Game, View
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.play.human_game import HumanGame, Named, SaveFile, Step
from batman_env.play.primer import primer
from batman_env.render import board_map, words
from batman_env.render.drawing import draw_parts
from batman_env.render.shapes import PITCH
from batman_env.render.svg import legend, to_svg
from batman_env.render.words import STRANGERS, Cast, printable, score_sheet
from batman_env.replay.page import in_stage_order, to_html
from batman_env.replay.scenes import Reader, Replay
from batman_env.review import review

MAX_GAMES = 32
STORY_LINES = 300
GONE = (
    "The server no longer has that game. If you had played in it, it is saved: "
    "go on with batman play --web --resume FILE."
)

Json = dict[str, Any]


class Wishes(NamedTuple):
    """What a request asks for in its query."""

    quick: bool = False  # to stop where an opponent is to decide
    beliefs: bool = False


NO_WISHES = Wishes()


class Refusal(Exception):
    """A request that cannot be met, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Lobby:
    """The games. A request chooses among `agents` by name: nothing that it sends is loaded."""

    def __init__(
        self,
        rules: Rules,
        agents: Mapping[str, Agent],
        opponents: Sequence[str],
        adviser: Named,
        seed: int,
        seat: int = 0,
        report: Callable[[str], None] = print,
        save_as: Path | None = None,
        reader: Reader = None,
    ) -> None:
        """`rules`, `opponents` and `seat` are what the page proposes for a new game.

        Each new game gets a file of its own, named after `save_as`.
        """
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
        self._save_as = save_as
        self._reader = reader
        self._begun = 0
        self._unsaved: dict[str, str] = {}  # by game: why its last save failed

    def add(self, human_game: HumanGame) -> str:
        """The game's key. It comes from the public deal, so a tab finds a resumed game again."""
        if len(self.human_games) >= MAX_GAMES:
            # A finished game makes room if there is one, or else the one idle for longest.
            finished = (key for key, each in self.human_games.items() if each.game.is_over)
            self.leave(next(finished, next(iter(self.human_games))))
        spaces = [chip["space"] for chip in human_game.game.record()["chips"]]
        keys = (f"{derive_seed(twin, human_game.seat, *spaces):x}" for twin in itertools.count())
        key = next(key for key in keys if key not in self.human_games)
        self.human_games[key] = human_game
        return key

    def setup(self, _wishes: Wishes = NO_WISHES) -> Json:
        """It changes nothing and asks no agent, so it need not wait for one."""
        games = reversed(self.human_games.copy().items())
        return self._proposed | {
            "board": printable(self._rules[2].board.name),
            "agents": [*self._agents],
            "primers": {players: primer(rules) for players, rules in self._rules.items()},
            "key": legend(),
            "beliefs": self._reader is not None,
            "backdrop": _picture(Game(self._rules[MAX_PLAYERS], 0).view(None)),
            "running": [
                {"id": key, "about": _summary(each)} for key, each in games if not each.game.is_over
            ],
        }

    def begin(self, request: object, wishes: Wishes = NO_WISHES) -> Json:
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
        game = HumanGame(Game(rules, seed), seed, self._seat % players, opponents, self._adviser)
        game.file = SaveFile(self._save_as)
        return self.look(self.add(game), wishes)

    def look(self, key: str, wishes: Wishes = NO_WISHES) -> Json:
        """The steps that the page has not been sent, and the position after them."""
        human_game = self._find(key)
        game, steps, trouble = human_game.game, [], ""
        try:
            for step in human_game.advance(ask_agents=not wishes.quick):
                steps.append(step)
        except AgentError as error:
            trouble = self._hushed(error)
        if key in self._unsaved or (steps and (human_game.file.path or game.is_over)):
            self._save(key)
        waits = game.to_act not in (None, human_game.seat) and not trouble
        return _position(human_game, steps, self._reader if wishes.beliefs else None) | {
            "id": key,
            "trouble": trouble,
            "warning": self._unsaved.get(key, ""),
            "thinking": human_game.waiting_for() if waits else "",
        }

    def play(self, key: str, request: object, wishes: Wishes = NO_WISHES) -> Json:
        action, event = _fields(request, "action", "event")
        human_game = self._asked(key)
        # A double click, or a second tab, must not answer a question that nobody has read.
        if whole_number("event", event, 0) != len(human_game.story):
            raise Refusal(409, "The game has moved on.")
        human_game.play(action)
        self._save(key)
        return self.look(key, wishes)

    def hint(self, key: str, wishes: Wishes = NO_WISHES) -> Json:
        try:
            return _hint(self._asked(key), self._reader if wishes.beliefs else None)
        except AgentError as error:
            raise Refusal(500, self._hushed(error)) from None

    def record(self, key: str, _wishes: Wishes = NO_WISHES) -> Json:
        game = self._find(key).game
        if not game.is_over:
            raise Refusal(403, "A record shows every back, so it is kept until the game is over.")
        return game.record()

    def review(self, key: str, _wishes: Wishes = NO_WISHES) -> str:
        """The replay page of a finished game, with its review."""
        self.record(key)  # It is refused for as long as the record is.
        human_game = self._find(key)
        replay = Replay(human_game.record(), self._reader)
        replay.check_drawable()
        return to_html(replay, human_game.seat, review=review(human_game.record()))

    def leave(self, key: str, _wishes: Wishes = NO_WISHES) -> Json:
        """Forget a game. Its file stays, and one that could not be saved is not given up."""
        self._find(key)
        if key in self._unsaved and not self._save(key):
            raise Refusal(507, self._unsaved[key])
        del self.human_games[key]
        return {}

    def _save(self, key: str) -> bool:
        before = self._unsaved.pop(key, "")
        if warning := self.human_games[key].try_to_save():
            self._unsaved[key] = warning
            if warning != before:
                self._report(f"Warning: {warning}")
        return not warning

    def _find(self, key: str) -> HumanGame:
        if key not in self.human_games:
            raise Refusal(404, GONE)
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
        return "An agent failed, and the server's terminal says why."


def _picture(view: View, cast: Cast = STRANGERS, reader: Reader = None, **options: Any) -> Json:
    """A view's panels as SVG. `options` are those of `draw_parts`."""
    beliefs = reader(view) if reader and not view.is_over else None
    parts = draw_parts(view, numbers=True, cast=cast, beliefs=beliefs, **options)
    return {"panels": [*map(to_svg, in_stage_order(parts))], "levels": len(parts.levels)}


def _position(human_game: HumanGame, steps: Sequence[Step], reader: Reader) -> Json:
    """The newest steps, and the position after them."""
    view, cast, events = human_game.view, human_game.cast, len(human_game.story)
    asked = view.to_act == human_game.seat
    return {
        "event": events,
        "players": view.rules.num_players,
        "seat": human_game.seat,
        "story": human_game.story[: events - len(steps)][-STORY_LINES:],
        "steps": [
            {"player": player, "told": told, **_picture(seen, cast, reader, turn=turn)}
            for player, told, seen, turn in steps
        ],
        **_picture(view, cast, reader, turn=steps[-1].turn if steps and not asked else None),
        "over": view.is_over,
        "scores": score_sheet(view, cast),
        "record": human_game.record() if view.is_over else None,
        "file": printable(str(human_game.file.path or "")),
        "prompt": human_game.question() if asked else words.situation(view, cast),
        "moves": _moves(human_game) if asked else [],
        "answers": [
            {"action": action, "label": words.action_name(view, action)}
            for action in view.legal_actions()
            if action >= view.rules.yes
        ],
    }


def _hint(human_game: HumanGame, reader: Reader) -> Json:
    """A hint, drawn. `event` lets a page that shows an older position notice that."""
    view, (said, action) = human_game.view, human_game.hint()
    shading = {action: 1.0} if action < view.rules.yes else {}
    drawn = _picture(view, human_game.cast, reader, shading=shading)
    return {"said": said, "action": action, "event": len(human_game.story), **drawn}


def _summary(human_game: HumanGame) -> str:
    """What a button says of a game that can be continued."""
    opponents = ", ".join(printable(name, 24) for name in human_game.opponents)
    file = f" ({printable(human_game.file.path.name, 40)})" if human_game.file.path else ""
    return f"turn {words.turn_number(human_game.view)} against {opponents}{file}"


def _moves(human_game: HumanGame) -> list[Json]:
    """Each space's button: its level, and its box in that level's own units."""
    view = human_game.view
    levels = board_map.levels(view.rules.board, view.rules.starts, True)
    return [
        {"action": space, "about": human_game.describe(space)}
        | {"level": index, "x": x, "y": y, "size": PITCH}
        for space in view.reachable
        for index, level in enumerate(levels)
        if space in level.centres
        for x, y in [level.centres[space]]
    ]


def _fields(request: object, *names: str) -> list[Any]:
    if not isinstance(request, dict) or request.keys() != set(names):
        raise InputError(f"The request must be an object with {' and '.join(names)}, and no more.")
    return [request[name] for name in names]
