"""One row for each game, for a spreadsheet or a data frame."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from batman_env.engine.state import NOBODY, Outcome
from batman_env.evaluation.intervals import UNITS_A_WIN
from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tables import printable

OUTCOMES = [outcome.name.lower() for outcome in Outcome]
SHARES = [f"{win_units / UNITS_A_WIN:.12g}" for win_units in range(UNITS_A_WIN + 1)]
COLUMNS = ("agent", "seed", "game", "seat", "first_player", "outcome", "captor", "win_share")
ROWS_AT_ONCE = 10_000


def games_csv(evaluations: Sequence[Evaluation]) -> bytes:
    seats = range(evaluations[0].rules.num_players)
    text = io.StringIO()
    writer = csv.writer(text)
    by_seat = [f"{what}_{seat}" for what in ("player", "points") for seat in seats]
    luck = ["luck"] if evaluations[0].luck is not None else []
    writer.writerow([*COLUMNS, "turns", "decisions", *by_seat, "sees", *luck])
    for evaluation in evaluations:
        writer.writerows(_rows(evaluation))
    content = text.getvalue()
    # Excel reads UTF-8 only after a BOM, and some other readers trip over one.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig")


def as_text(name: str) -> str:
    """An apostrophe stops a spreadsheet from reading a name as a formula, a number or a date."""
    name = printable(name)
    return name if name[:1].isalpha() else f"'{name}"


def _rows(evaluation: Evaluation) -> Iterator[list[Any]]:
    games, players = evaluation.per_game, evaluation.rules.num_players
    assert games is not None
    names = [as_text(name) for name in (evaluation.agent, *evaluation.against)]
    seatings = [names[-seat:] + names[:-seat] for seat in range(players)]
    for part in np.array_split(games, 1 + len(games) // ROWS_AT_ONCE):
        columns = [part[field].tolist() for field in games.dtype.names or ()]
        for number, seat, first, outcome, captor, turns, decisions, points, win_units in zip(
            *columns, strict=True
        ):
            yield [
                *(names[0], evaluation.seed, number, seat, first, OUTCOMES[outcome]),
                *("" if captor == NOBODY else captor, SHARES[win_units[seat]], turns, decisions),
                *seatings[seat],
                *points[:players],
                evaluation.sees,
                *([] if evaluation.luck is None else [f"{evaluation.luck[number, seat]:.6f}"]),
            ]
