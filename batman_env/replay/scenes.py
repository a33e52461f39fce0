"""A record as a run of scenes, which the terminal, the GIF and the web page each show their way."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents.base import name_of, seeded
from batman_env.agents.loading import load_for
from batman_env.errors import InputError
from batman_env.game.game import Position, View, replay
from batman_env.game.history import Event
from batman_env.game.records import seats_of
from batman_env.game.seeds import derive_seed
from batman_env.render import words
from batman_env.render.cast import Cast
from batman_env.replay import advice

MAX_DRAWN_EVENTS = 10_000  # in a GIF or a page; the terminal tells a record of any length

Eyes = int | str | None  # as for `Game.view`


class Scene(NamedTuple):
    """A position through someone's eyes, and what led to it."""

    view: View
    event: Event | None  # None for the deal
    turn: int  # of the event
    told: str
    advice: str  # on the decision that is due
    shading: dict[int, float]
    beliefs: np.ndarray | None


class Moment(NamedTuple):
    """The whole truth of one step. Only `Replay.scene` reads it."""

    before: Position
    event: Event | None
    after: Position
    chances: dict[int, float]


class Replay:
    """Checks the whole record at once, so that nothing is shown of one that would fail half way."""

    def __init__(self, record: Any, reader: advice.Reader = None) -> None:
        self.end = deque(replay(record), maxlen=1).pop()
        self.rules = self.end.rules
        self.cast = Cast.of(seats_of(record))
        self.reader = reader
        self._record = record
        self._agent: Any = None
        self._name = ""
        self._seed = 0

    def advise_with(self, agent: Any, seed: int = 0, **options: Any) -> None:
        """At each decision, show what this agent would do."""
        self._agent, self._seed = load_for(self.rules, agent, **options), seed
        self._name = agent if isinstance(agent, str) else name_of(self._agent)

    def check_drawable(self) -> None:
        events = len(self._record["events"])
        if events > MAX_DRAWN_EVENTS:
            raise InputError(
                f"The record has {events:,} events, and the limit for a GIF or a page is "
                f"{MAX_DRAWN_EVENTS:,}. Without --out, it is told in the terminal."
            )

    def moments(self) -> Iterator[Moment]:
        seats = range(self.rules.num_players)
        agents = [seeded(self._agent, derive_seed(self._seed, "advice", seat)) for seat in seats]
        before = None
        events = [None, *self._record["events"]]
        for event, after in zip(events, replay(self._record), strict=True):
            chances = {}
            if self._agent is not None and after.phase in advice.DECISIONS:
                chances = advice.chances_of(agents[after.to_act or 0], after, self._name)
            yield Moment(before or after, event, after, chances)
            before = after

    def scenes(self, eyes: Eyes) -> Iterator[Scene]:
        return (self.scene(moment, eyes) for moment in self.moments())

    def scene(self, moment: Moment, eyes: Eyes) -> Scene:
        before, view = moment.before.view(eyes), moment.after.view(eyes)
        if moment.event is None:
            told = f"The chips are dealt, and Player {view.first_player} begins."
        else:
            told = words.tell(before, moment.event, view)
        said, shading = "", {}
        if moment.chances and len(moment.after.legal_actions()) > 1 and may_hear_advice(view):
            would = advice.in_words(view, self._name, moment.chances)
            said = f"For Player {view.to_act}, {would}"
            shading = advice.on_spaces(moment.chances, view.rules.board.spaces)
        beliefs = self.reader(view) if self.reader and None in view.backs else None
        return Scene(view, moment.event, words.turn_number(before), told, said, shading, beliefs)


def may_hear_advice(view: View) -> bool:
    """Advice to one player follows from their secrets, so another player's eyes get none."""
    return view.player in (None, view.to_act)
