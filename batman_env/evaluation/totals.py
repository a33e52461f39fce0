"""The running totals from which an `Evaluation` is made."""

from typing import Any

import numpy as np

from batman_env.engine.state import Outcome
from batman_env.evaluation.chunks import Lineup, Logged, Played, Setup, own
from batman_env.evaluation.entrants import facts_about
from batman_env.evaluation.intervals import UNITS_A_WIN, AdjustedTally, Estimate, Tally
from batman_env.evaluation.summary import ENDINGS, Evaluation


class Totals:
    """One lineup's games so far. Its size is fixed, unless the setup asks for details."""

    def __init__(self, setup: Setup, lineup: Lineup) -> None:
        self.setup = setup
        self.entrants = [setup.entrants[index] for index in lineup]
        self.wins = Tally()
        self.by_seat = [Tally() for _ in lineup]
        self.by_order = [Tally() for _ in lineup]
        self.adjusted = [AdjustedTally() for _ in ("agent", "its table", "both")]
        self.by_win_units = np.zeros(UNITS_A_WIN + 1, np.int64)
        self.by_outcome = np.zeros(len(Outcome), np.int64)
        self.points = self.turns = self.decisions = self.moves = self.stays = 0
        self.kept: list[Played] = []

    def add(self, played: Played) -> None:
        games, players = played.games, self.setup.rules.num_players
        win_units, seats = own(games, "win_units"), games["seat"]
        orders = (seats - games["first_player"]) % players
        self.wins.add(win_units)
        for place in range(players):
            self.by_seat[place].add(win_units[seats == place])
            self.by_order[place].add(win_units[orders == place])
        self.by_win_units += np.bincount(win_units, minlength=UNITS_A_WIN + 1)
        self.by_outcome += np.bincount(games["outcome"], minlength=len(Outcome))
        self.points += int(own(games, "points").sum(dtype=np.int64))
        self.turns += int(games["turns"].sum(dtype=np.int64))
        self.decisions += int(games["decisions"].sum())
        self.moves += played.moves
        self.stays += played.stays
        if played.luck is not None:
            ours = own_adjusted(games, played.luck)
            both = adjusted_shares(games, played.luck).sum(axis=1)
            for tally, shares in zip(self.adjusted, (ours, both - ours, both), strict=True):
                tally.add(shares)
        if self.setup.details:
            wanted = max(self.setup.games_to_judge - int(games["number"][0]), 0)
            self.kept.append(played._replace(logged=played.logged.first(wanted)))

    def evaluation(self, seed: int) -> Evaluation:
        won, *ties = (int(self.by_win_units[UNITS_A_WIN // winners]) for winners in (1, 2, 3, 4))
        _, captured, penguin_wins, turn_limit = self.by_outcome.tolist()
        endings = won, sum(ties), captured - won - sum(ties), penguin_wins, turn_limit
        agent, *against = self.entrants
        return Evaluation(
            agent=agent.name,
            against=tuple(each.name for each in against),
            rules=self.setup.rules,
            seed=seed,
            wins=self.wins.rate(),
            by_seat=tuple(tally.rate() for tally in self.by_seat),
            by_order=tuple(tally.rate() for tally in self.by_order),
            endings=dict(zip(ENDINGS, endings, strict=True)),
            ties=tuple(ties),
            mean_points=self.points / self.wins.games,
            mean_turns=self.turns / self.wins.games,
            decisions=self.decisions,
            adjusted=self.adjusted[0].estimate() if self.setup.adjust_luck else None,
            stayed_put=self.stays / max(self.moves, 1),
            sees=agent.sees,
            **facts_about(self.entrants),
            **(self._details() if self.setup.details else {}),
        )

    def _details(self) -> dict[str, Any]:
        luck = [each.luck for each in self.kept if each.luck is not None]
        logged: list[Logged] = [each.logged for each in self.kept if len(each.logged.states)]
        return {
            "per_game": np.concatenate([each.games for each in self.kept]),
            "moves": sum(each.moves_by_space for each in self.kept),
            "luck": np.concatenate(luck) if luck else None,
            "logged": tuple(logged),
        }


class Differences:
    """The agent's share of the win minus the baseline's, game by game."""

    def __init__(self) -> None:
        self.plain, self.adjusted = Tally(), AdjustedTally()

    def add(self, ours: Played, theirs: Played) -> None:
        self.plain.add(own(ours.games, "win_units") - own(theirs.games, "win_units"))
        if ours.luck is not None and theirs.luck is not None:
            self.adjusted.add(
                own_adjusted(ours.games, ours.luck) - own_adjusted(theirs.games, theirs.luck)
            )

    def estimates(self) -> tuple[Estimate | None, Estimate | None]:
        """The plain one and the adjusted one, as far as there are games for them."""
        plain = self.plain.difference() if self.plain.games else None
        return plain, self.adjusted.estimate() if self.adjusted.games else None


def adjusted_shares(games: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """Games by seats: each share of the win, minus that seat's luck."""
    return games["win_units"][:, : luck.shape[1]] / UNITS_A_WIN - luck


def own_adjusted(games: np.ndarray, luck: np.ndarray) -> np.ndarray:
    return adjusted_shares(games, luck)[np.arange(len(games)), games["seat"]]
