"""What a report says, and in which order."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from batman_env.evaluation import tables
from batman_env.evaluation.report import mistakes, plots
from batman_env.evaluation.report.figures import short_names
from batman_env.evaluation.report.heat_map import heat_map
from batman_env.evaluation.report.page import Code, Heading, Part, Picture
from batman_env.evaluation.report.settings import settings_table
from batman_env.evaluation.standings import Tournament
from batman_env.evaluation.summary import Evaluation

MOST_PANELS = 12  # With more agents, a plot of every cell is too long to read.


def title(result: Evaluation | Tournament) -> str:
    return "Tournament" if isinstance(result, Tournament) else f"Evaluation of {result.label}"


def rows_of(result: Evaluation | Tournament) -> list[list[Evaluation]]:
    """For each agent, the evaluations in which it sat alone. No two rows have one label."""
    if isinstance(result, Tournament):
        return [list(row.values()) for row in result.cross_table.values()]
    if (baseline := result.baseline) and baseline.label == result.label:
        baseline = dataclasses.replace(baseline, agent=f"{baseline.agent} (baseline)")
    return [[each] for each in (result, baseline) if each]


def parts(result: Evaluation | Tournament, command: str | None) -> Iterator[Part]:
    rows = rows_of(result)
    labels = [row[0].label for row in rows] + [cell.opponents for cell in rows[0]]
    names = short_names(list(dict.fromkeys(labels)))
    if isinstance(result, Tournament):
        yield from tables.rating_tables(result)
        yield Picture("The ratings", "ratings.svg", plots.ratings(result, names))
        yield from tables.win_tables(result)
        yield Picture("The cross-table", "cross-table.svg", plots.cross_table(result, names))
        if len(rows) <= MOST_PANELS:
            yield Picture("The win rates", "win-rates.svg", plots.cell_win_rates(result, names))
        yield tables.unwon_table(result)
    else:
        yield tables.evaluation_table(result)
        chart = plots.win_rates([row[0] for row in rows], names)
        yield Picture("The win rates", "win-rates.svg", chart)
    yield Picture("How games end", "endings.svg", plots.endings(rows, names))
    yield from mistakes.parts(rows, names, plot=len(rows) <= MOST_PANELS)

    yield Heading("Where the moves end")
    for number, row in enumerate(rows, 1):
        yield _heat_map(row, names[row[0].label], f"moves-{number}.svg")
    yield settings_table(result)
    yield from (Code(text) for text in (command, result.rules.to_json().get("board")) if text)


def _heat_map(row: Sequence[Evaluation], name: str, file: str) -> Picture:
    moves = np.sum([each.moves for each in row if each.moves is not None], axis=0)
    note = f"The most moves end on space {moves.argmax()}: {moves.max() / max(moves.sum(), 1):.1%}."
    chart = heat_map(row[0].rules.board, moves, name)
    return Picture(f"Where the moves of {name} end", file, chart, note if moves.any() else "")
