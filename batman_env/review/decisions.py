"""A judged decision, and its kind in the game's words."""

from dataclasses import dataclass
from enum import StrEnum

from batman_env.game.game import View
from batman_env.render import words


class Kind(StrEnum):
    PASSING = "passing a better chip"
    BLANK = "taking a known blank"
    NEEDLESS = "a needless battle"
    TO_A_CHIP = "the way to a chip"
    TO_THE_PENGUIN = "the way to The Penguin"
    ANNOUNCING = "announcing"
    FREE_FOR_ALL = "the free-for-all"
    STAYING = "staying put"


@dataclass(frozen=True)
class Decision:
    """A decision that had more than one legal action.

    Attributes:
        event: Its index in the record's events.
        turn: The turn in which it was made, from 1.
        player: The seat that made it.
        action: What was played.
        best: What the judge would have played, knowing only what that player knew.
        loss: The share of a win that the action gave away. It is 0 for the best action.
        kind: What went wrong, in the game's words, or None if nothing did.
        told: All this as a sentence.
    """

    event: int
    turn: int
    player: int
    action: int
    best: int
    loss: float
    kind: str | None
    told: str


def describe(view: View, event: int, action: int, best: int, loss: float) -> Decision:
    """`view` is that of the player who decides."""
    kind, told = None, f"It was best to {words.action_name(view, action)}."
    if loss > 0:
        kind = kind_of(view, action, best).value
        played, better = (_with_odds(view, each) for each in (action, best))
        told = f"It cost {100 * loss:.1f}% of a win to {played}. It was better to {better}."
    return Decision(
        event, words.turn_number(view), view.to_act or 0, action, best, loss, kind, told
    )


def kind_of(view: View, action: int, best: int) -> Kind:
    """The first kind that fits an action which was not the best one."""
    if view.phase != "move":
        return Kind.ANNOUNCING if view.phase == "announce" else Kind.FREE_FOR_ALL
    seat, chips = view.to_act or 0, view.chip_spaces
    hunting = view.announced[seat] or view.race_open
    battles = action in chips or (hunting and action in view.rules.board.battle_spaces)
    if action == view.positions[seat] and not battles:
        return Kind.STAYING
    if action in chips and view.emblem_odds[chips.index(action)] == 0:
        return Kind.BLANK
    if best in chips:
        return Kind.PASSING
    if hunting:
        return Kind.TO_THE_PENGUIN
    return Kind.NEEDLESS if action in chips else Kind.TO_A_CHIP


def _with_odds(view: View, action: int) -> str:
    name, chips = words.action_name(view, action), view.chip_spaces
    if view.phase != "move" or action not in chips:
        return name
    odds = view.emblem_odds[chips.index(action)]
    known = {0: "a known blank", 1: "a sure emblem"}
    return f"{name} ({known.get(odds, f'{odds:.0%} for an emblem')})"
