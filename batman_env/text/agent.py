"""`TextAgent`: any function from messages to a reply takes a seat."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from batman_env.agents.slow import Answer, Conduct, passing_move
from batman_env.checks import flag, whole_number
from batman_env.errors import IllegalActionError, InputError, brief
from batman_env.game.game import View
from batman_env.text.position import RECENT_TURNS, WORDING, answers, describe, read_action
from batman_env.text.rules import explain_rules

Messages = list[dict[str, str]]

TRIES = 2
MOST_AT_ONCE = 32  # An evaluation has no more games under way.
LONGEST_QUOTE = 200

_counting = threading.Lock()  # not the agent's own, so that an agent can be pickled


class TextAgent:
    """Plays by text. It is not asked when only one action is legal.

    Each decision is a conversation of its own: `explain_rules` as the system message, then
    `describe`. After an invalid reply it is told why and asked once more, and then it passes.

    Args:
        ask: `ask(messages)` returns the reply. Messages are dicts of "role" and "content".
        name: Its name in results.
        odds: Whether the position gives each unseen back's chance of an emblem.
        recent: How many of the latest turns the position tells move by move.
        at_once: In how many threads an evaluation may call `ask`, up to 32.

    Attributes:
        counts: Its "decisions", "replies", "invalid_replies" and "passes" in this process so far.
    """

    asked_when_forced = False
    counted: tuple[str, ...] = ("decisions", "replies", "invalid_replies", "passes")

    def __init__(
        self,
        ask: Callable[[Messages], str | None],
        *,
        name: str = "text",
        odds: bool = True,
        recent: int = RECENT_TURNS,
        at_once: int = 1,
    ) -> None:
        if not callable(ask):
            raise InputError(f"ask must be a function of the messages, not {brief(ask)}.")
        self.ask, self.name = ask, name
        self.odds, self.recent = flag("odds", odds), whole_number("recent", recent, 0)
        self.at_once = whole_number("at_once", at_once, 1, MOST_AT_ONCE)
        self.counts = Counter[str]()

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @property
    def invalid_replies(self) -> int:
        """How many of its replies so far named no legal action."""
        return self.counts["invalid_replies"]

    def act(self, view: View) -> int:
        """The action that it names for `view`, or else staying put or NO."""
        legal = list(answers(view).values())
        if not legal:
            raise InputError(f"{self.name} needs the view of the player who is to decide.")
        action = legal[0] if len(legal) == 1 else self.answer(view, None).action
        return passing_move(view) if action is None else action

    def answer(self, view: View, seed: int | None) -> Answer:
        """An arena's way to ask: the action for `view` in the game `seed`, and what it took."""
        messages = [
            {"role": "system", "content": explain_rules(view.rules)},
            {"role": "user", "content": describe(view, odds=self.odds, recent=self.recent)},
        ]
        action, counts, fault = None, Counter(decisions=1), ""
        while action is None and counts["replies"] < TRIES:
            reply = self._reply(messages, seed, counts)
            counts["replies"] += 1
            try:
                action = read_action(reply, view)
            except IllegalActionError as error:
                counts["invalid_replies"] += 1
                fault = fault or repr(reply[-LONGEST_QUOTE:])
                # Some servers refuse a message with no content.
                messages.append({"role": "assistant", "content": reply.strip() or "(no reply)"})
                messages.append({"role": "user", "content": str(error)})
        counts["passes"] += action is None
        with _counting:
            self.counts.update(counts)
        return Answer(action, counts, fault)

    def summary(self, conduct: Conduct) -> dict[str, Any]:
        """What a result records of this agent, given its `conduct` in those games."""
        read = {"wording": WORDING, "odds": self.odds, "recent": self.recent}
        counts = {name: conduct.counts[name] for name in self.counted}
        return read | counts | {"first_invalid": conduct.fault}

    def _reply(self, messages: Messages, seed: int | None, counts: Counter[str]) -> str:
        reply = self.ask([dict(each) for each in messages])
        return "" if reply is None else reply  # Clients give None for a reply with no text.
