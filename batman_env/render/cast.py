"""Who sits where, as the pictures and the words name them."""

from collections.abc import Sequence
from typing import NamedTuple

from batman_env.game.records import Seat

JOINERS = "\u200c\u200d"  # invisible, but Persian and emoji need them
SAW = {"hands": "the backs that its rivals held", "all": "every back, also on the board"}


class Cast(NamedTuple):
    """The seat to call "You", and by seat each agent's name and the backs that it saw."""

    you: int | None = None
    agents: Sequence[str] = ()
    sees: Sequence[str] = ()

    @classmethod
    def of(cls, seats: Sequence[Seat]) -> "Cast":
        """From the seats of a record."""
        names = ["a person" if seat.agent is None else seat.agent for seat in seats]
        return cls(None, names, [seat.sees for seat in seats])

    def short(self, seat: int) -> str:
        return "You" if seat == self.you else f"Player {seat}"

    def full(self, seat: int, limit: int = 24) -> str:
        """With the agent's name, cut to `limit` characters."""
        if seat == self.you or not self.agents:
            return self.short(seat)
        return f"Player {seat} ({printable(self.agents[seat], limit)})"

    def seating(self) -> str:
        """Each seat with its agent's whole name, or nothing if the names are not known."""
        return ", ".join(self.full(seat, 200) for seat in range(len(self.agents)))

    def unfair_sight(self) -> str:
        """A sentence for each agent that saw more than its own backs."""
        return " ".join(
            f"{self.full(seat)} saw {SAW[sight]}."
            for seat, sight in enumerate(self.sees)
            if sight in SAW
        )


STRANGERS = Cast()


def printable(text: str, limit: int = 200) -> str:
    """A user's text without the control characters that would drive a terminal or spoil XML."""
    text = "".join(each if each.isprintable() or each in JOINERS else " " for each in text)
    return text if len(text) <= limit else text[: limit - 3] + "..."
