"""What a tournament found."""

from dataclasses import dataclass, field
from typing import Any

from batman_env.evaluation.summary import Evaluation
from batman_env.game.rules import Rules

VERSION = 1
RATINGS_IN_A_REPR = 6


@dataclass(frozen=True)
class Rating:
    """One agent's strength in a tournament.

    Attributes:
        agent: Its name.
        rating: On Elo's scale, with `random` at 0.
        interval: The 95% interval of the rating, which is that of its lead over `random`.
        level_with: The agents from which these games cannot tell it apart.
    """

    agent: str
    rating: float
    interval: tuple[float, float]
    level_with: tuple[str, ...]


@dataclass(frozen=True)
class Tournament:
    """The results of `tournament`.

    Attributes:
        ratings: Each agent's `Rating` by the plain count, the best first.
        cross_table: `cross_table[a][b]` is the `Evaluation` of one `a` against a table of `b`.
        rules: The rules that were played.
        seed: The seed from which each cell's own is made.
        networks: By name, whether a network played its "likeliest" action or "sampled" one.
        adjusted_ratings: With `adjust_luck`, the ratings with the luck taken out, the best first.
        learned_seeing: By name, the sight of each agent that learned with more than its own backs.
        users_code: By name, whether each agent that is not built in was "seeded" or "unseeded".
    """

    ratings: tuple[Rating, ...]
    cross_table: dict[str, dict[str, Evaluation]]
    rules: Rules
    seed: int
    networks: dict[str, str]
    adjusted_ratings: tuple[Rating, ...] | None = None
    learned_seeing: dict[str, str] = field(default_factory=dict)
    users_code: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        ratings = [f"{e.agent} {round(e.rating)}" for e in self.adjusted_ratings or self.ratings]
        if len(ratings) > RATINGS_IN_A_REPR:
            ratings[RATINGS_IN_A_REPR:] = ["..."]
        return f"<Tournament of {self.games:,} games: {', '.join(ratings)}>"

    @property
    def cells(self) -> list[Evaluation]:
        """The cross-table's evaluations, row by row."""
        return [cell for row in self.cross_table.values() for cell in row.values()]

    @property
    def games(self) -> int:
        """How many games were played in all."""
        return sum(cell.games for cell in self.cells)

    def to_json(self) -> dict[str, Any]:
        """As plain data: what `batman tournament --json` prints."""
        ratings = {"ratings": self.ratings, "adjusted_ratings": self.adjusted_ratings}
        return {
            "format": "batman-tournament",
            "version": VERSION,
            "games": self.games,
            **{key: list(map(_as_json, each)) for key, each in ratings.items() if each},
            "cross_table": {
                agent: {table: cell.figures() for table, cell in row.items()}
                for agent, row in self.cross_table.items()
            },
            "networks": self.networks,
            "learned_seeing": self.learned_seeing,
            "seed": self.seed,
            "rules": self.rules.to_json(),
        }


def _as_json(rating: Rating) -> dict[str, Any]:
    return vars(rating) | {"interval": list(rating.interval), "level_with": list(rating.level_with)}
