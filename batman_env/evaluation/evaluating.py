"""`evaluate`: one agent against a table of others."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from batman_env.agents.loading import load_for, load_opponents
from batman_env.checks import flag, whole_number
from batman_env.errors import InputError, brief
from batman_env.evaluation.chunks import Setup, own, play_chunk, split
from batman_env.evaluation.intervals import Tally
from batman_env.evaluation.summary import Evaluation, Totals, how_networks_play
from batman_env.game.rules import Rules
from batman_env.game.seeds import checked_seed
from batman_env.workers.pools import Workers, open_workers

DEFAULT_GAMES = 10_000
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
    sample: bool = False,
    trust: bool = False,
    workers: int | Workers = 1,
    scheduler: str | None = None,
    details: bool = False,
    on_record: Callable[[int, dict[str, Any]], None] | None = None,
    max_records: int | None = None,
    on_progress: OnProgress | None = None,
) -> Evaluation:
    """Play `games` games (10,000 unless given), with seats and the first player rotated.

    Agents are anything that `load_agent` takes. `against` is one for all other seats, or a list
    with one for each, from the agent's left. `baseline` plays the same deals and dice in the
    agent's place. `precision` plays on until the win rate, and the difference from a baseline, are
    known to within plus or minus that much.

    `details` keeps `per_game` and `moves`. `on_record(number, record)` is called for each of the
    agent's games, or for the first `max_records`.
    """
    rules, seed = checked_rules(rules), checked_seed(seed)
    planned = _first_round(games, precision)
    records = MAX_GAMES if max_records is None else whole_number("max_records", max_records, 0)
    options = {"sample": flag("sample", sample), "trust": flag("trust", trust)}
    tested = [agent] if baseline is None else [agent, baseline]
    agents = [load_for(rules, each, **options) for each in tested]
    agents += load_opponents(rules, against, **options)

    setup = Setup(rules, agents, count_moves=details, records=records if on_record else 0)
    lineups = tuple((index, *range(len(tested), len(agents))) for index in range(len(tested)))
    totals = [Totals(setup, lineup, details) for lineup in lineups]
    wins, differences = totals[0].wins, Tally()
    with open_workers(workers, scheduler) as pool:
        while wins.games < planned:
            chunks = split(setup, lineups, seed, range(wins.games, planned))
            for played in pool.map(play_chunk, setup, chunks):
                for total, part in zip(totals, played, strict=True):
                    total.add(part)
                if baseline is not None:
                    ours, theirs = (own(part.games, "win_units") for part in played)
                    differences.add(ours - theirs)
                if on_record:
                    for number, record in played[0].records(rules):
                        on_record(number, record)
                if on_progress:
                    on_progress(wins.games, planned)
            if precision is not None:
                planned = _games_needed(precision, wins, differences)

    result = totals[0].evaluation(seed)
    if baseline is None:
        return result
    return dataclasses.replace(
        result,
        networks=how_networks_play(agents),
        baseline=totals[1].evaluation(seed),
        difference=differences.difference(),
    )


def checked_rules(rules: object) -> Rules:
    if rules is not None and not isinstance(rules, Rules):
        raise InputError(f"rules must be a Rules object, not {brief(rules)}.")
    return rules or Rules()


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


def _games_needed(precision: float, wins: Tally, differences: Tally) -> int:
    """It looks at the intervals' width alone, so it cannot stop because a result looks good."""
    margin = max(wins.rate().margin, differences.difference().margin if differences.games else 0)
    if margin <= precision:
        return wins.games
    # A few games give a rough variance, so the plan grows tenfold at most before the next look.
    needed = wins.games * min((margin / precision) ** 2, 10)
    return math.ceil(needed / FIRST_ROUND) * FIRST_ROUND
