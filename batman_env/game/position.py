"""A game that is told its dice, one event at a time: for records, replays and OpenSpiel."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from batman_env.checks import is_whole, whole_number
from batman_env.engine import match, one_game
from batman_env.engine.knowledge import ALL_SEEING, SPECTATOR
from batman_env.engine.match import MATCH
from batman_env.engine.state import HIGHEST_ROLL, LOWEST_ROLL, STATE
from batman_env.errors import IllegalActionError, InputError, brief
from batman_env.game import records
from batman_env.game.history import FACES, History
from batman_env.game.public import PLAYER_BYTE, PublicFacts
from batman_env.game.rules import Rules
from batman_env.game.view import View


class Position(PublicFacts):
    """The whole truth of a game. It may stand where a die is due, which a `Game` never does."""

    __slots__ = ()

    @classmethod
    def _assemble(cls, rules: Rules, memory: bytearray, history: History) -> Self:
        position = object.__new__(cls)
        position.rules = rules
        position._memory = memory
        position._history = history
        return position

    @classmethod
    def _from_deal(cls, rules: Rules, deal: records.Deal, key: int = 0, number: int = 0) -> Self:
        """The position before the first event. `key` and `number` choose a `Game`'s dice."""
        memory = bytearray(MATCH.itemsize)
        state = np.frombuffer(memory, STATE, count=1)
        state["first_player"], state["chip_space"], state["emblems"] = deal
        one_game.set_up(memory, rules.tables, key, number)
        return cls._assemble(rules, memory, None)

    @classmethod
    def _replay(cls, record: object, key: int = 0, number: int = 0) -> Iterator[Self]:
        """One position, yielded after the deal and again after each event."""
        rules, deal, events = records.read_record(record)
        position = cls._from_deal(rules, deal, key, number)
        yield position
        for index, event in enumerate(events):
            try:
                position._apply(event)
            except InputError as error:
                raise type(error)(f"events[{index}]: {error}") from None
            yield position

    def copy(self) -> Self:
        """An independent game that goes on exactly as this one would."""
        twin = object.__new__(type(self))
        twin.rules = self.rules
        twin._memory = self._memory.copy()
        twin._history = self._history
        return twin

    __copy__ = copy

    @property
    def player(self) -> int | None:
        """The seat to act, or None once the game is over."""
        return self.to_act

    def legal_actions(self) -> list[int]:
        mask = np.empty(self.rules.num_actions, np.int8)
        one_game.write_mask(self._memory, self.rules.tables, self._memory[PLAYER_BYTE], mask)
        return mask.nonzero()[0].tolist()

    def view(self, player: int | str | None) -> View:
        """What a seat knows. None gives what everyone knows, and "all" shows every back."""
        return View(self.rules, self._memory, self._history, viewer_for(player, self.rules))

    def record(self) -> dict[str, Any]:
        """The game as plain JSON data, with every back in it."""
        deal = records.Deal(self.first_player, self._field("chip_space"), self._field("emblems"))
        return records.make_record(self.rules, deal, self.history)

    def _apply(self, event: object) -> None:
        """Check one event of a record against the position, and carry it out."""
        if self.is_over:
            raise InputError("the game is already over.")
        due = self.phase if self.phase in ("roll", "battle") else "action"
        player = self._memory[PLAYER_BYTE]
        if (
            not isinstance(event, Mapping)
            or event.keys() != {"player", due}
            or not is_whole(event["player"])
            or event["player"] != player
        ):
            raise InputError(f'expected {{"player": {player}, "{due}": ...}}, not {brief(event)}.')
        kind, value = self._checked_step(due, event[due])
        one_game.apply_event(self._memory, self.rules.tables, value)
        self._history = (kind | player << match.PLAYER_SHIFT | value, self._history)

    def _checked_step(self, due: str, value: Any) -> tuple[int, int]:
        if due == "roll":
            return match.ROLL_EVENT, whole_number("roll", value, LOWEST_ROLL, HIGHEST_ROLL)
        if due == "battle":
            on_die = [
                face for face, count in zip(FACES, self.rules.battle_die, strict=True) if count
            ]
            if not isinstance(value, str) or value.lower() not in on_die:
                raise InputError(f"the Battle Die shows {' or '.join(on_die)}, not {brief(value)}.")
            return match.BATTLE_EVENT, FACES.index(value.lower())
        action = self._checked_action(value)
        if not one_game.is_legal(self._memory, self.rules.tables, action):
            raise self._illegal(action)
        return match.ACTION_EVENT, action

    def _checked_action(self, action: Any) -> int:
        """Any action of the action space, legal or not."""
        if is_whole(action) and 0 <= action < self.rules.num_actions:
            return int(action)
        raise self._illegal(action, f"is not a whole number from 0 to {self.rules.no}")

    def _illegal(self, action: object, why: str = "is illegal") -> IllegalActionError:
        if self.is_over:
            return IllegalActionError(f"Action {brief(action)} cannot be played: the game is over.")
        words = {self.rules.yes: " (YES)", self.rules.no: " (NO)"}
        legal = ", ".join(f"{each}{words.get(each, '')}" for each in self.legal_actions())
        return IllegalActionError(
            f"Action {brief(action)} {why}. The legal actions of player {self.player} are {legal}."
        )


def viewer_for(player: object, rules: Rules, name: str = "player") -> int:
    """The engine's number for a seat, for None (a spectator) or for "all"."""
    if player is None:
        return SPECTATOR
    if isinstance(player, str) and player == "all":
        return ALL_SEEING
    return whole_number(name, player, 0, rules.num_players - 1)


def replay(record: object) -> Iterator[Position]:
    """The position after the deal, and after each event of a record."""
    return (position.copy() for position in Position._replay(record))
