"""What an evaluation found, and the running totals from which it is made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from batman_env.agents.base import Agent, name_of
from batman_env.agents.networks.network import NetworkAgent
from batman_env.engine.state import Outcome
from batman_env.evaluation.chunks import Played, Setup, own
from batman_env.evaluation.intervals import UNITS_A_WIN, Estimate, Tally, share_of
from batman_env.game.rules import Rules

VERSION = 1
ENDINGS = ("won", "shared", "lost", "penguin_wins", "turn_limit")


@dataclass(frozen=True)
class Evaluation:
    """One agent's results. Rates are shares of all games, and intervals are 95%."""

    agent: str
    against: tuple[str, ...]  # from the agent's left
    rules: Rules
    seed: int
    networks: dict[str, str]  # by name: "likeliest" or "sampled"
    wins: Estimate
    by_seat: tuple[Estimate, ...]
    by_order: tuple[Estimate, ...]  # when it plays first, second, ...
    endings: dict[str, int]  # games, for each of ENDINGS
    ties: tuple[int, ...]  # games whose win it shared with 1, 2 and 3 others
    mean_points: float
    mean_turns: float
    decisions: int  # by all seats, in all games
    baseline: "Evaluation | None" = None
    difference: Estimate | None = None  # this win rate minus the baseline's
    # These two are kept only on request.
    per_game: np.ndarray | None = field(default=None, repr=False, compare=False)
    moves: np.ndarray | None = field(default=None, repr=False, compare=False)

    @property
    def games(self) -> int:
        return self.wins.games

    @property
    def win_rate(self) -> float:
        return self.wins.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.wins.interval

    @property
    def penguin_wins(self) -> float:
        return self.endings["penguin_wins"] / self.games

    @property
    def turn_limit(self) -> float:
        return self.endings["turn_limit"] / self.games

    def ending(self, name: str) -> Estimate:
        """The share of games that ended so."""
        return share_of(self.endings[name], self.games)

    def to_json(self) -> dict[str, Any]:
        data = {
            "format": "batman-evaluation",
            "version": VERSION,
            "agent": self.agent,
            "against": list(self.against),
            **self.figures(),
            "networks": self.networks,
            "seed": self.seed,
            "rules": self.rules.to_json(),
        }
        if self.baseline and self.difference:
            data["baseline"] = {"agent": self.baseline.agent, **self.baseline.figures()}
            data["difference"] = self.difference.value
            data["difference_interval"] = list(self.difference.interval)
        return data

    def figures(self) -> dict[str, Any]:
        """The part of `to_json` that was measured."""
        return {
            **self.wins.to_json(),
            "penguin_wins": self.penguin_wins,
            "turn_limit": self.turn_limit,
            "endings": self.endings,
            "by_seat": [{"seat": i} | _part(each) for i, each in enumerate(self.by_seat)],
            "by_order": [{"order": i} | _part(each) for i, each in enumerate(self.by_order, 1)],
            "mean_points": self.mean_points,
            "mean_turns": self.mean_turns,
            "decisions": self.decisions,
        }


class Totals:
    """One lineup's games so far. Its size is fixed, unless it is to keep the games."""

    def __init__(self, setup: Setup, lineup: Sequence[int], keep_games: bool) -> None:
        self.rules = setup.rules
        self.agents = [setup.agents[index] for index in lineup]
        self.wins = Tally()
        self.by_seat = [Tally() for _ in lineup]
        self.by_order = [Tally() for _ in lineup]
        self.by_win_units = np.zeros(UNITS_A_WIN + 1, np.int64)
        self.by_outcome = np.zeros(len(Outcome), np.int64)
        self.points = self.turns = self.decisions = 0
        self.kept: list[np.ndarray] | None = [] if keep_games else None
        self.moves = np.zeros(self.rules.board.spaces, np.int64) if setup.count_moves else None

    def add(self, played: Played) -> None:
        games = played.games
        win_units, seats = own(games, "win_units"), games["seat"]
        orders = (seats - games["first_player"]) % self.rules.num_players
        self.wins.add(win_units)
        for place in range(self.rules.num_players):
            self.by_seat[place].add(win_units[seats == place])
            self.by_order[place].add(win_units[orders == place])
        self.by_win_units += np.bincount(win_units, minlength=UNITS_A_WIN + 1)
        self.by_outcome += np.bincount(games["outcome"], minlength=len(Outcome))
        self.points += int(own(games, "points").sum(dtype=np.int64))
        self.turns += int(games["turns"].sum(dtype=np.int64))
        self.decisions += int(games["decisions"].sum())
        if self.kept is not None:
            self.kept.append(games)
        if self.moves is not None:
            self.moves += played.moves

    def evaluation(self, seed: int) -> Evaluation:
        won, *ties = (int(self.by_win_units[UNITS_A_WIN // winners]) for winners in (1, 2, 3, 4))
        _, captured, penguin_wins, turn_limit = self.by_outcome.tolist()
        endings = won, sum(ties), captured - won - sum(ties), penguin_wins, turn_limit
        return Evaluation(
            agent=name_of(self.agents[0]),
            against=tuple(map(name_of, self.agents[1:])),
            rules=self.rules,
            seed=seed,
            networks=how_networks_play(self.agents),
            wins=self.wins.rate(),
            by_seat=tuple(tally.rate() for tally in self.by_seat),
            by_order=tuple(tally.rate() for tally in self.by_order),
            endings=dict(zip(ENDINGS, endings, strict=True)),
            ties=tuple(ties),
            mean_points=self.points / self.wins.games,
            mean_turns=self.turns / self.wins.games,
            decisions=self.decisions,
            per_game=None if self.kept is None else np.concatenate(self.kept),
            moves=self.moves,
        )


def how_networks_play(agents: Sequence[Agent]) -> dict[str, str]:
    networks = [agent for agent in agents if isinstance(agent, NetworkAgent)]
    return {each.name: "sampled" if each.sample else "likeliest" for each in networks}


def _part(estimate: Estimate) -> dict[str, Any]:
    """With very few games, a seat may have had none."""
    return estimate.to_json() | ({} if estimate.games else {"win_rate": None})
