"""The server's games, and all that a page is told of them. It knows nothing of HTTP.

Until a game ends, what the page is told is made from the person's view alone.
"""

import contextlib
import itertools
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from batman_env.agents.protocols import Agent, BuiltInAgent
from batman_env.checks import one_of, whole_number
from batman_env.engine.state import MAX_PLAYERS
from batman_env.errors import AgentError, InputError
from batman_env.game.game import Game, View
from batman_env.game.records import seats_of
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.play.human_game import (
    HumanGame,
    Named,
    Saved,
    SaveFile,
    Step,
    command_to_resume,
    saved_in,
)
from batman_env.render import board_map, words
from batman_env.render.drawing import draw_parts
from batman_env.render.shapes import PITCH
from batman_env.render.svg import legend, to_svg
from batman_env.render.words import STRANGERS, Cast, printable, score_sheet
from batman_env.replay.page import in_stage_order, to_html
from batman_env.replay.scenes import Reader, Replay
from batman_env.review import review, why_no_judge
from batman_env.text.rules import primer

MAX_GAMES = 32
STORY_LINES = 300
GONE = (
    "The server no longer has that game, and no file in its folder holds it. A game is saved from "
    "your first decision on, in the folder where batman play was started."
)
ABOUT = {
    "random": "The weakest: it plays any legal move.",
    "greedy": "Easy: it takes the nearest chip, and goes for The Penguin as soon as it may.",
    "detective": "Fair: it goes by the odds of an emblem, and counts the points.",
    "search": "Fair, and slow: it tries its moves out in imagined games.",
    "champion": "Hard: a network that learned by playing.",
    "master": "The hardest: it reads your moves to guess your backs.",
    "equilibrium": "It plays by a computed solution of this small game.",
}

Json = dict[str, Any]


class Wishes(NamedTuple):
    """What a request asks for in its query."""

    quick: bool = False  # to stop where an opponent is to decide
    beliefs: bool = False


NO_WISHES = Wishes()


class OnDisk(NamedTuple):
    """A person's game that a file holds."""

    path: Path
    game: Game
    seed: int
    seat: int
    opponents: Sequence[str]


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
        options: Mapping[str, Any] | None = None,
    ) -> None:
        """`rules`, `opponents` and `seat` are what the page proposes for a new game.

        Each new game gets a file of its own, named after `save_as`. `options` are those that made
        `rules`: a variant may have another board for another number of players.
        """
        self.human_games: dict[str, HumanGame] = {}  # the one that was used longest ago comes first
        self._usual_rules, self._rules = rules, {}
        for players in range(2, MAX_PLAYERS + 1):
            with contextlib.suppress(InputError):  # A board may lack their Starts.
                self._rules[players] = rules.replace(**{**(options or {}), "num_players": players})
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

    def add(self, human_game: HumanGame, key: str | None = None) -> str:
        """Take a game in, and return its key."""
        if len(self.human_games) >= MAX_GAMES:
            # A finished game makes room if there is one, or else the one idle for longest.
            finished = (key for key, each in self.human_games.items() if each.game.is_over)
            self.leave(next(finished, next(iter(self.human_games))))
        key = key or _key(human_game.game, human_game.seat, self.human_games)
        self.human_games[key] = human_game
        return key

    def setup(self, _wishes: Wishes = NO_WISHES) -> Json:
        """It changes nothing and asks no agent, so it need not wait for one."""
        rules, games = self._usual_rules, self.human_games.copy()
        running = [
            {"id": key, "about": _summary(each.game, each.opponents, each.file.path)}
            for key, each in reversed(games.items())
            if not each.game.is_over
        ]
        for key, each in self._on_disk(games).items():
            if not each.game.is_over:
                about = _summary(each.game, each.opponents, each.path)
                running.append({"id": key, "about": about, "command": self._command_for(each)})
        return self._proposed | {
            "board": printable(rules.board.name),
            "aim": f"Battle for chips, and find the emblems on their backs. {primer(rules)[0][1]}",
            "agents": [*self._agents],
            "about": {
                name: ABOUT.get(name, "You named it with --against.") for name in self._agents
            },
            "primers": {players: primer(each) for players, each in self._rules.items()},
            "key": legend(),
            "beliefs": self._reader is not None,
            "backdrop": _picture(Game(self._rules[max(self._rules)], 0).view(None)),
            "running": running,
        }

    def begin(self, request: object, wishes: Wishes = NO_WISHES) -> Json:
        players, names = _fields(request, "players", "opponents")
        rules = self._rules.get(whole_number("players", players, 2, MAX_PLAYERS))
        if rules is None:
            raise InputError(f"These rules are not for {players} players.")
        if not isinstance(names, list) or len(names) != players - 1:
            raise InputError(f"{players} players need a list of {players - 1} opponents.")
        opponents = self._opponents(rules, names)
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
        reader = self._reader if wishes.beliefs else None
        return _position(human_game, steps, reader) | {
            "beliefs": wishes.beliefs,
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
        human_game = self._asked(key)
        reader = self._reader if wishes.beliefs else None
        try:
            return _hint(human_game, reader)
        except AgentError as error:
            raise Refusal(500, self._hushed(error)) from None

    def record(self, key: str, _wishes: Wishes = NO_WISHES) -> Json:
        game = self._find(key).game
        if not game.is_over:
            raise Refusal(403, "A record shows every back, so it is kept until the game is over.")
        return game.record()

    def review(self, key: str, _wishes: Wishes = NO_WISHES) -> str:
        """The replay page of a finished game, with its review if the judge knows its rules."""
        self.record(key)  # It is refused for as long as the record is.
        human_game = self._find(key)
        record, rules = human_game.record(), human_game.game.rules
        replay = Replay(record, self._reader)
        replay.check_drawable()
        found = None if why_no_judge(rules) else review(record)
        return to_html(replay, human_game.seat, review=found, at_worst=True)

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
            self.add(self._load(key), key)
        self.human_games[key] = self.human_games.pop(key)
        return self.human_games[key]

    def _load(self, key: str) -> HumanGame:
        """A game of an earlier run of the server, or one that has made room for another."""
        found = self._on_disk(self.human_games).get(key)
        if found is None:
            raise Refusal(404, GONE)
        if found.game.is_over:  # Nobody will be asked again.
            opponents = [Named(name, self._adviser.agent) for name in found.opponents]
        elif command := self._command_for(found):
            raise Refusal(404, f"This server lacks that game's agents. Go on with: {command}")
        else:
            opponents = self._opponents(found.game.rules, found.opponents)
        human_game = HumanGame(found.game, found.seed, found.seat, opponents, self._adviser)
        human_game.file = SaveFile(found.path, resumed=True)
        return human_game

    def _on_disk(self, held: Mapping[str, HumanGame]) -> dict[str, OnDisk]:
        """By key, the games in the folders where it saves, other than those that it holds."""
        folders = {each.resolve(): each for each in (Path(self._save_as or "").parent, Path())}
        in_use = {each.file.path.resolve() for each in held.values() if each.file.path}
        found: dict[str, OnDisk] = {}
        for path, saved in saved_in(*folders.values()):
            if path.resolve() not in in_use and (each := _persons_game(path, saved)):
                found[_key(each.game, each.seat, {*held, *found})] = each
        return found

    def _command_for(self, found: OnDisk) -> str:
        """How to go on with a game that this server cannot play, or nothing if it can."""
        try:
            self._opponents(found.game.rules, found.opponents)
        except InputError:
            return printable(command_to_resume(found.path, found.opponents, ["--web"]), 1000)
        return ""

    def _opponents(self, rules: Rules, names: Sequence[Any]) -> list[Named]:
        opponents = [
            Named(name, self._agents[one_of("agent", name, self._agents)]) for name in names
        ]
        for _, agent in (*opponents, self._adviser):
            if isinstance(agent, BuiltInAgent):
                agent.check_rules(rules)
        return opponents

    def _asked(self, key: str) -> HumanGame:
        human_game = self._find(key)
        if human_game.game.to_act != human_game.seat:
            raise Refusal(409, "It is not your turn.")
        return human_game

    def _hushed(self, error: AgentError) -> str:
        """An agent's error may quote what it knows, so only the terminal gets it."""
        self._report(f"Error: {error}")
        return "An agent failed, and the server's terminal says why."


def _key(game: Game, seat: int, taken: Container[str]) -> str:
    """A game's key. It comes from the public deal, so a tab finds its game after a restart."""
    spaces = [chip["space"] for chip in game.record()["chips"] if chip]
    keys = (f"{derive_seed(twin, seat, *spaces):x}" for twin in itertools.count())
    return next(key for key in keys if key not in taken)


def _persons_game(path: Path, saved: Saved) -> OnDisk | None:
    """The game of a save, or of a finished record in which one person played."""
    try:
        game = Game.from_record(saved.record, saved.seed or 0)
    except InputError:
        return None
    if saved.seat is not None:
        fits = len(saved.opponents) + 1 == game.rules.num_players
        return OnDisk(path, game, saved.seed or 0, saved.seat, saved.opponents) if fits else None
    cast = Cast.of(seats_of(saved.record))
    if (seat := cast.person()) is None or not game.is_over:
        return None
    return OnDisk(path, game, 0, seat, [*cast.agents[seat + 1 :], *cast.agents[:seat]])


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
        "board": printable(view.rules.board.name),
        "primer": primer(view.rules),
        "judged": not why_no_judge(view.rules),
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


def _summary(game: Game, opponents: Sequence[str], path: Path | None) -> str:
    """What a button says of a game that can be continued."""
    names = ", ".join(printable(name, 24) for name in opponents)
    file = f" ({printable(path.name, 40)})" if path else ""
    return f"turn {words.turn_number(game.view(None))} against {names}{file}"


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
