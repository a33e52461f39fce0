"""One game, with its dice."""

from collections import deque
from typing import Any, Self

from batman_env.checks import whole_number
from batman_env.engine import one_game
from batman_env.engine.match import MATCH
from batman_env.engine.state import NOBODY
from batman_env.errors import InputError, brief
from batman_env.game.position import Position
from batman_env.game.rules import Rules
from batman_env.game.seeds import dice_key

MAX_GAME_NUMBER = 2**62


class Game(Position):
    """A game that always stands at a decision, or at its end: `play` rolls the dice in between.

    The seed and the game's `number` decide the deal and the dice, as they do in a `Batch`.
    """

    __slots__ = ()

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        first_player: int | None = None,
        number: int = 0,
    ) -> None:
        if rules is not None and not isinstance(rules, Rules):
            raise InputError(f"rules must be a Rules object, not {brief(rules)}.")
        self.rules = rules or Rules()
        first = checked_first_player(first_player, self.rules)
        number = whole_number("number", number, 0, MAX_GAME_NUMBER)
        self._memory = bytearray(MATCH.itemsize)
        events = one_game.deal(self._memory, self.rules.tables, dice_key(seed), number, first)
        self._history = (events, None)

    @classmethod
    def from_record(cls, record: object, seed: int | None = None, *, number: int = 0) -> Self:
        """Go on from where a record stops, with dice from `seed`."""
        number = whole_number("number", number, 0, MAX_GAME_NUMBER)
        game = deque(cls._replay(record, dice_key(seed), number), maxlen=1).pop()
        game._roll_due_dice()
        return game

    def __repr__(self) -> str:
        now = self.result or f"player {self.player} to act in phase {self.phase!r}"
        return f"<Game of {self.rules.num_players} players after {self.turns} turns: {now}>"

    def _repr_svg_(self) -> str:
        """A notebook shows what everyone knows."""
        return self.view(None)._repr_svg_()

    def play(self, action: Any) -> None:
        """Raises `IllegalActionError`, and changes nothing, unless the action is legal."""
        if type(action) is not int or not 0 <= action < self.rules.num_actions:
            action = self._checked_action(action)
        events = one_game.play(self._memory, self.rules.tables, action)
        if events == one_game.ILLEGAL:
            raise self._illegal(action)
        self._history = (events, self._history)

    def play_or_pass(self, action: Any) -> bool:
        """Play an illegal action as staying put, or as NO. Returns whether it was legal."""
        action = self._checked_action(action)
        legal = one_game.is_legal(self._memory, self.rules.tables, action)
        self.play(action if legal else one_game.passing_action(self._memory, self.rules.tables))
        return legal

    def _roll_due_dice(self) -> None:
        self._history = (one_game.roll_due_dice(self._memory, self.rules.tables), self._history)


def checked_first_player(first_player: object, rules: Rules) -> int:
    """The engine's number for the first player: NOBODY to draw one."""
    if first_player is None:
        return NOBODY
    return whole_number("first_player", first_player, 0, rules.num_players - 1)
