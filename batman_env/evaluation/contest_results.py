"""What a contest found, as data and as tables."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from batman_env.checks import one_of
from batman_env.evaluation import summaries
from batman_env.evaluation.results import TOURNAMENT_VERSION, Rating, ratings_as_json
from batman_env.evaluation.statistics import UNITS_A_WIN, AdjustedTally, Estimate, Tally, percent
from batman_env.evaluation.summaries import Table
from batman_env.game.rules import Rules
from batman_env.render.words import SAW
from batman_env.rollout.handins import MOST_RESTARTS_IN_A_ROW

SEAT = np.dtype(
    [
        ("agent", np.int64),  # an index into `Contest.agents`
        ("win_units", np.int8),
        ("points", np.int8),
        ("luck", np.float64),
        ("forfeit", "U7"),  # its cause, or nothing
    ]
)
CAUSE_WORDS = {
    "import": "could not be loaded",
    "raised": "raised an error",
    "illegal": "played illegally",
    "exited": "exited",
    "time": "ran out of time",
}


class KeptGame(NamedTuple):
    number: int
    seat: int
    record: dict[str, Any]


class Forfeited(NamedTuple):
    """One agent's forfeits of one cause. The first one's record stops at that decision."""

    agent: str
    cause: str
    games: int
    message: str
    first: KeptGame


@dataclass(frozen=True)
class Contest:
    """The results of `contest`.

    Attributes:
        ratings: Each agent's `Rating` by the plain count, the best first.
        adjusted_ratings: With `adjust_luck`, the ratings with the luck taken out, the best first.
        agents: The agents' names, as they were entered.
        rules: The rules that were played.
        seed: It plays the same contest again.
        move_seconds: The time for each decision.
        forfeited: For each `agent` and `cause`: how many `games`, and the `first` one with its
            `message`. The causes are "import", "raised", "illegal", "exited" and "time".
        withdrawn: The agents that hung or exited so often that they forfeited all later games.
        networks: By name, whether a network played its "likeliest" action or "sampled" one.
        learned_seeing: By name, the sight of each agent that learned with more than its own backs.
        cpu: The processor that played.
        per_game: A structured array with one row for each game.
        seats: One by game and seat, with the "agent", its "win_units" in twelfths, its "points",
            its "luck" and the cause of its "forfeit".
        kept: By name, a game that it "won" and one that it "lost", as far as there were any.
    """

    ratings: tuple[Rating, ...]
    adjusted_ratings: tuple[Rating, ...] | None
    agents: tuple[str, ...]
    rules: Rules
    seed: int
    move_seconds: float
    forfeited: tuple[Forfeited, ...]
    withdrawn: tuple[str, ...]
    networks: dict[str, str]
    learned_seeing: dict[str, str]
    cpu: str = field(compare=False)
    per_game: np.ndarray = field(compare=False)
    seats: np.ndarray = field(compare=False)
    kept: dict[str, dict[str, KeptGame]] = field(compare=False)

    def __repr__(self) -> str:
        return f"<Contest of {len(self.agents)} agents and {self.games:,} games>"

    @property
    def games(self) -> int:
        """How many games were played in all."""
        return len(self.per_game)

    @property
    def standings(self) -> tuple[Rating, ...]:
        """The ratings that decide the order: those with the luck taken out, if it was."""
        return self.adjusted_ratings or self.ratings

    @property
    def forfeits(self) -> dict[str, int]:
        """By name, how many games each agent forfeited."""
        counts = {each.agent: 0 for each in self.standings}
        for each in self.forfeited:
            counts[each.agent] += each.games
        return counts

    def wins(self, agent: str, against: str | None = None) -> Estimate:
        """The mean share of the win of `agent`: in all its games, or in those `against` one."""
        return Tally.of(self._seats_of(agent, against)["win_units"]).rate()

    def adjusted_wins(self, agent: str) -> Estimate | None:
        """The win rate of `agent` with the luck taken out, or None without `adjust_luck`."""
        own = self._seats_of(agent)
        shares = own["win_units"] / UNITS_A_WIN - own["luck"]
        return AdjustedTally.of(shares).estimate() if self.adjusted_ratings else None

    def to_json(self) -> dict[str, Any]:
        """As plain data: what `batman tournament --contest --json` prints."""
        names = [each.agent for each in self.standings]
        by_cause: dict[str, dict[str, Any]] = {name: {} for name in names}
        for agent, cause, games, message, first in self.forfeited:
            by_cause[agent][cause] = {"games": games, "message": message, "first": first._asdict()}
        met = {a: {b: self.wins(a, b) for b in names if b != a} for a in names}
        return {
            "format": "batman-tournament",
            "version": TOURNAMENT_VERSION,
            "contest": True,
            "games": self.games,
            **ratings_as_json(self.ratings, self.adjusted_ratings),
            "win_rates": {name: self._figures(name) for name in names},
            "cross_table": {
                agent: {other: each.to_json() for other, each in row.items() if each.games}
                for agent, row in met.items()
            },
            "forfeits": self.forfeits,
            "forfeits_by_cause": by_cause,
            "withdrawn": list(self.withdrawn),
            "move_seconds": self.move_seconds,
            "networks": self.networks,
            "learned_seeing": self.learned_seeing,
            "cpu": self.cpu,
            "seed": self.seed,
            "rules": self.rules.to_json(),
        }

    def _figures(self, agent: str) -> dict[str, Any]:
        figures = self.wins(agent).to_json()
        if adjusted := self.adjusted_wins(agent):
            figures |= {"adjusted_win_rate": adjusted.value}
            figures |= {"adjusted_interval": list(adjusted.interval)}
        return figures

    def _seats_of(self, agent: str, against: str | None = None) -> np.ndarray:
        index = [
            self.agents.index(one_of("agent", each, self.agents))
            for each in (agent, against or agent)
        ]
        sitting = self.seats["agent"]
        return self.seats[(sitting == index[0]) & (sitting == index[1]).any(axis=1, keepdims=True)]


def contest_tables(result: Contest) -> list[Table]:
    return [standings_table(result), *([forfeits_table(result)] if result.forfeited else [])]


def standings_table(result: Contest) -> Table:
    places = {each.agent: place for place, each in enumerate(result.standings, 1)}
    forfeits = result.forfeits
    rows = [
        [
            f"{places[each.agent]}. {each.agent}",
            str(round(each.rating)),
            "{} to {}".format(*map(round, each.interval)),
            percent(result.adjusted_wins(each.agent) or result.wins(each.agent)),
            _in_ranges(sorted(places[other] for other in each.level_with)) or "-",
            f"{forfeits[each.agent]:,}",
        ]
        for each in result.standings
    ]
    header = ["Agent", "Rating", "95% interval", "Win rate", "Level with places", "Forfeits"]
    title = (
        f"Standings{', luck-adjusted' if result.adjusted_ratings else ''}: {result.games:,} games, "
        f"{summaries.describe_rules(result.rules)}"
    )
    notes = [
        "Elo's scale, with random at 0. These games cannot tell an agent from those that it is "
        f"level with. {summaries.describe_networks(result.networks)}".strip(),
        *(f"{n} saw {SAW[sight]} when it learned." for n, sight in result.learned_seeing.items()),
    ]
    if not result.adjusted_ratings and any(each.level_with for each in result.ratings):
        notes.append("Try --adjust-luck, which usually tells closer agents apart in as many games.")
    return Table(title, header, rows, "\n".join(notes))


def forfeits_table(result: Contest) -> Table:
    rows = [
        [each.agent, CAUSE_WORDS[each.cause], f"{each.games:,}", each.message]
        for each in result.forfeited
    ]
    notes = [
        f"{name} hung or exited in {MOST_RESTARTS_IN_A_ROW} games in a row, and forfeited the rest."
        for name in result.withdrawn
    ]
    return Table("Forfeits", ["Agent", "Cause", "Games", "The first time"], rows, "\n".join(notes))


def _in_ranges(places: list[int]) -> str:
    """Like "1 to 4, 6", since a large class has many near neighbours."""
    runs = np.split(np.array(places), np.flatnonzero(np.diff(places) > 1) + 1) if places else []
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
