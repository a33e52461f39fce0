"""What a `Position` and a `Game` have in common: every back, and a past that makes a record."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from batman_env.checks import is_whole
from batman_env.engine import match, one_game
from batman_env.engine.match import MATCH
from batman_env.engine.state import STATE
from batman_env.errors import IllegalActionError, InputError, brief
from batman_env.forms.actions import illegal_action, is_action
from batman_env.game import records
from batman_env.game.public import PLAYER_BYTE, PublicFacts
from batman_env.game.records import FACES, History
from batman_env.game.rules import Rules


class Truth(PublicFacts):
    __slots__ = ()
    _MEMORY_BYTES = MATCH.itemsize

    @classmethod
    def _assemble(cls, rules: Rules, memory: bytearray, history: History) -> Self:
        truth = object.__new__(cls)
        truth._rules = rules
        truth._memory = memory
        truth._history = history
        return truth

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
        """One object, yielded after the deal and again after each event."""
        rules, deal, events = records.read_record(record)
        truth = cls._from_deal(rules, deal, key, number)
        yield truth
        for index, event in enumerate(events):
            try:
                truth._apply(event)
            except InputError as error:
                raise type(error)(f"events[{index}]: {error}") from None
            yield truth

    def copy(self) -> Self:
        """An independent copy that goes on exactly as this one would."""
        twin = object.__new__(type(self))
        twin._rules = self._rules
        twin._memory = self._memory.copy()
        twin._history = self._history
        return twin

    __copy__ = copy

    def __deepcopy__(self, _memo: object) -> Self:
        return self.copy()

    @property
    def player(self) -> int | None:
        """The seat to act or to roll, or None once the game is over."""
        return self.to_act

    def legal_actions(self) -> list[int]:
        """Those of the player to act. There are none at a die, or at the end."""
        return self._legal_actions(self._memory[PLAYER_BYTE])

    def record(self) -> dict[str, Any]:
        """The game as plain JSON data, with every back in it."""
        deal = records.Deal(self.first_player, self._field("chip_space"), self._field("emblems"))
        return records.make_record(self._rules, deal, self.history)

    @property
    def _due(self) -> str:
        """The kind of the next event, as a record names it."""
        return self.phase if self.phase in ("roll", "battle") else "action"

    def _apply(self, event: object) -> None:
        """Check one event of a record against the position, and carry it out."""
        if self.is_over:
            raise InputError("the game is already over.")
        due, player = self._due, self._memory[PLAYER_BYTE]
        if (
            not isinstance(event, Mapping)
            or event.keys() != {"player", due}
            or not is_whole(event["player"])
            or event["player"] != player
        ):
            raise InputError(f'expected {{"player": {player}, "{due}": ...}}, not {brief(event)}.')
        self._step(event[due])

    def _step(self, value: object) -> None:
        kind, number = self._checked_step(value)
        code = kind | self._memory[PLAYER_BYTE] << match.PLAYER_SHIFT | number
        one_game.apply_event(self._memory, self._rules.tables, number)
        self._history = (code, self._history)

    def _checked_step(self, value: Any) -> tuple[int, int]:
        if self._due == "roll":
            if not is_whole(value) or int(value) not in self._rules.movement_die:
                rolls = ", ".join(map(str, sorted(set(self._rules.movement_die))))
                raise InputError(f"a roll must be one of {rolls}, not {brief(value)}.")
            return match.ROLL_EVENT, int(value)
        if self._due == "battle":
            on_die = [face for face, n in zip(FACES, self._rules.battle_die, strict=True) if n]
            if not isinstance(value, str) or value.lower() not in on_die:
                raise InputError(f"the Battle Die shows {' or '.join(on_die)}, not {brief(value)}.")
            return match.BATTLE_EVENT, FACES.index(value.lower())
        action = self._checked_action(value)
        if not one_game.is_legal(self._memory, self._rules.tables, action):
            raise self._illegal(action)
        return match.ACTION_EVENT, action

    def _checked_action(self, action: Any) -> int:
        """Any action of the action space, legal or not."""
        if not is_action(action, self._rules.num_actions):
            raise self._illegal(action)
        return int(action)

    def _illegal(self, action: object) -> IllegalActionError:
        player = self._memory[PLAYER_BYTE]
        return illegal_action(action, self._mask(player), player)
