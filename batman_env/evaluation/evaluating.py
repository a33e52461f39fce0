"""`evaluate`: one agent against a table of others."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from batman_env.agents.loading import load_for, load_opponents
from batman_env.agents.protocols import offers
from batman_env.agents.slow import Conduct, SlowAgent
from batman_env.checks import flag, one_of, whole_number
from batman_env.engine.state import Outcome
from batman_env.errors import InputError, brief
from batman_env.evaluation.chunks import (
    GAMES_TO_JUDGE,
    Entrant,
    Lineup,
    Logged,
    Played,
    Setup,
    facts_about,
    named,
    open_pool,
    own,
    play_chunk,
    split,
)
from batman_env.evaluation.results import ENDINGS, Evaluation
from batman_env.evaluation.statistics import UNITS_A_WIN, AdjustedTally, Estimate, Tally
from batman_env.forms.form import SIGHTS
from batman_env.game.rules import Rules, checked_rules
from batman_env.game.seeds import checked_seed
from batman_env.workers.local import Workers

DEFAULT_GAMES = 10_000
DEFAULT_SLOW_GAMES = 100  # Each decision of a language model may cost money.
MAX_GAMES = 10**12
FINEST_PRECISION = 0.00001
FIRST_ROUND = 144  # under `precision`; a multiple of players² for every table

OnProgress = Callable[[int, int], None]  # games played, games planned


def evaluate(
    agent: Any,
    against: Any = "random",
    rules: Rules | None = None,
    games: int | None = None,
    seed: int | None = 0,
    *,
    baseline: Any = None,
    precision: float | None = None,
    adjust_luck: bool = False,
    sees: str = "own",
    sample: bool = False,
    trust: bool = False,
    workers: int | Workers | None = None,
    scheduler: str | None = None,
    details: bool = False,
    on_record: Callable[[int, dict[str, Any]], None] | None = None,
    max_records: int | None = None,
    on_progress: OnProgress | None = None,
) -> Evaluation:
    """Measure an agent's win rate, with the seats and the first player rotated.

    Args:
        agent: Anything that `load_agent` takes, such as a name, a file or an object with `act`.
        against: One agent for all other seats, or a list with one for each, from the agent's left.
        rules: The rules to play. The default has four players.
        games: How many games to play. The default is 10,000, or 100 with a language model.
        seed: Decides the deals, the dice and the agents' luck. None takes a fresh seed.
        baseline: Another agent, which plays the same deals and dice in the agent's place.
        precision: In place of `games`: play until the win rate, and the difference from the
            baseline, are known to within plus or minus this much, such as 0.005.
        adjust_luck: Also estimate both with the luck of the dice and the backs taken out. That is
            unbiased, and far more precise for agents that play well. `precision` then goes by it.
        sees: The backs that the agent alone is shown: its "own", those in all "hands", or "all".
        sample: Networks that are loaded here draw their action, and do not play the likeliest.
        trust: Allow an SB3 zip to be unpickled, which can run any code in it.
        workers: How many processes play. By default this one does, and it uses every core unless
            an agent is your own code. The result does not depend on it.
        scheduler: The address of a Dask scheduler, in place of `workers`.
        details: Keep what a report needs: `per_game`, `moves`, `luck` and `logged`.
        on_record: Called with the number and the record of each of the agent's games.
        max_records: Call `on_record` for only this many games.
        on_progress: Called with the number of games played and the number planned.

    Example:
        >>> evaluate("detective", "greedy", Rules(num_players=2), adjust_luck=True).adjusted
    """
    rules, seed = checked_rules(rules, {}), checked_seed(seed)
    planned = _first_round(games, precision)
    records = MAX_GAMES if max_records is None else whole_number("max_records", max_records, 0)
    sees = one_of("sees", sees, SIGHTS)
    tested = [agent] if baseline is None else [agent, baseline]
    entrants = _load(
        rules, tested, against, sample=flag("sample", sample), trust=flag("trust", trust)
    )
    entrants[0] = entrants[0]._replace(sees=sees)
    if games is None and precision is None and any(offers(e.agent, SlowAgent) for e in entrants):
        planned = DEFAULT_SLOW_GAMES

    setup = Setup(rules, entrants, flag("adjust_luck", adjust_luck), details)
    setup = setup._replace(
        games_to_judge=GAMES_TO_JUDGE if details else 0, records=records if on_record else 0
    )
    lineups = tuple((index, *range(len(tested), len(entrants))) for index in range(len(tested)))
    totals, differences = [Totals(setup, lineup) for lineup in lineups], Differences()
    done = 0
    with open_pool(setup, workers, scheduler) as pool:
        while done < planned:
            chunks = split(setup, lineups, seed, range(done, planned))
            for played in pool.map(play_chunk, setup, chunks):
                for total, part in zip(totals, played, strict=True):
                    total.add(part)
                if baseline is not None:
                    differences.add(*played)
                if on_record:
                    for number, record in played[0].records(setup, lineups[0]):
                        on_record(number, record)
                done += len(played[0].games)
                if on_progress:
                    on_progress(done, planned)
            if precision is not None:
                plain, adjusted = differences.estimates()
                wins = totals[0].adjusted[0].estimate() if adjust_luck else totals[0].wins.rate()
                planned = _games_needed(precision, wins, adjusted or plain or wins)

    result = totals[0].evaluation(seed)
    if baseline is None:
        return result
    plain, adjusted = differences.estimates()
    return dataclasses.replace(
        result,
        baseline=totals[1].evaluation(seed),
        difference=plain,
        adjusted_difference=adjusted,
        **facts_about(entrants),
    )


def _load(rules: Rules, tested: list[Any], against: Any, **options: bool) -> list[Entrant]:
    agents = [load_for(rules, each, **options) for each in tested]
    opponents = load_opponents(rules, against, **options)
    listed = isinstance(against, Sequence) and not isinstance(against, str)
    given = list(against) if listed else [against]
    given *= len(opponents) // len(given)
    return named(tested + given, agents + opponents, number_repeats=False)


def _first_round(games: object, precision: object) -> int:
    if precision is None:
        return whole_number("games", DEFAULT_GAMES if games is None else games, 1, MAX_GAMES)
    if games is not None:
        raise InputError("Give the number of games or a precision, not both.")
    if not isinstance(precision, float) or not FINEST_PRECISION <= precision < 0.5:
        raise InputError(
            f"precision must be at least {FINEST_PRECISION:.5f} and under 0.5, such as 0.005 for "
            f"half a percentage point, not {brief(precision)}."
        )
    return FIRST_ROUND


def _games_needed(precision: float, *estimates: Estimate) -> int:
    """It looks at the intervals' width alone, so it cannot stop because a result looks good."""
    games, margin = estimates[0].games, max(each.margin for each in estimates)
    if margin <= precision:  # Near 0 and 1 an interval is lopsided, and its far end counts.
        margin = max(abs(end - each.value) for each in estimates for end in each.interval)
    if margin <= precision:
        return games
    # A few games give a rough variance, so the plan grows tenfold at most before the next look.
    needed = games * min((margin / precision) ** 2, 10)
    return math.ceil(needed / FIRST_ROUND) * FIRST_ROUND


# The running totals from which an `Evaluation` is made.


class Reader(Protocol):
    """An agent that plays by text."""

    asked_when_forced: bool

    def summary(self, conduct: Conduct) -> dict[str, Any]: ...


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
        self.unwon_by_outcome = np.zeros(len(Outcome), np.int64)
        self.won_at_limit = 0
        self.conduct: dict[str, Conduct] = defaultdict(Conduct)  # by agent
        self.cpus: set[str] = set()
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
        somebody_won = games["win_units"].any(axis=1)
        self.unwon_by_outcome += np.bincount(
            games["outcome"][~somebody_won], minlength=len(Outcome)
        )
        self.won_at_limit += int((games["outcome"][somebody_won] == Outcome.TURN_LIMIT).sum())
        for name, conduct in played.conduct:
            self.conduct[name].counts.update(conduct.counts)
            self.conduct[name].fault = self.conduct[name].fault or conduct.fault
        self.cpus.add(played.cpu)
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
        _, _, penguin_wins, turn_limit = self.unwon_by_outcome.tolist()
        lost = int(self.by_win_units[0]) - penguin_wins - turn_limit
        endings = won, sum(ties), lost, penguin_wins, turn_limit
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
            won_at_limit=self.won_at_limit,
            cpu=", ".join(sorted(self.cpus)),
            text_agents={
                name: each.summary(self.conduct[name])
                for name, each, _ in self.entrants
                if offers(each, Reader)
            },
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
