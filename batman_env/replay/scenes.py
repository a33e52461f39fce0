"""A record as a run of scenes, which the terminal, the GIF and the web page each show their way."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from batman_env.agents.base import name_of, seeded
from batman_env.agents.loading import load_for
from batman_env.errors import InputError
from batman_env.game.history import Event
from batman_env.game.position import Position, replay
from batman_env.game.seeds import derive_seed
from batman_env.game.view import View
from batman_env.render import words
from batman_env.replay import advice

MAX_DRAWN_EVENTS = 10_000  # in a GIF or a page; the terminal tells a record of any length

Eyes = int | str | None  # as for `Game.view`


class Scene(NamedTuple):
    """A position through someone's eyes, and what led to it."""

    view: View
    event: Event | None  # None for the deal
    told: str
    advice: str  # on the decision that is due
    shading: dict[int, float]


class Moment(NamedTuple):
    """The whole truth of one step. Only `scene` reads it."""

    before: Position
    event: Event | None
    after: Position
    agent: str
    chances: dict[int, float]

    def scene(self, eyes: Eyes) -> Scene:
        view = self.after.view(eyes)
        if self.event is None:
            told = f"The chips are dealt, and Player {view.first_player} begins."
        else:
            told = words.tell(self.before.view(eyes), self.event, view)
        # Advice to one player follows from their secrets, so another player's eyes get none.
        if not self.chances or view.player not in (None, view.to_act):
            return Scene(view, self.event, told, "", {})
        said = advice.in_words(view, self.agent, self.chances)
        shading = advice.on_spaces(self.chances, view.rules.board.spaces)
        return Scene(view, self.event, told, said, shading)


class Replay:
    """Checks the whole record at once, so that nothing is shown of one that would fail half way."""

    def __init__(self, record: Any) -> None:
        self.end = deque(replay(record), maxlen=1).pop()
        self.rules = self.end.rules
        self._record = record
        self._agent: Any = None
        self._seed = 0

    def advise_with(self, agent: Any, seed: int = 0, **options: Any) -> None:
        """At each decision, show what this agent would do."""
        self._agent, self._seed = load_for(self.rules, agent, **options), seed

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
                chances = advice.chances_of(agents[after.to_act or 0], after)
            yield Moment(before or after, event, after, name_of(self._agent), chances)
            before = after

    def scenes(self, eyes: Eyes) -> Iterator[Scene]:
        return (moment.scene(eyes) for moment in self.moments())
