"""The report's charts, as SVG. They need the `report` extra."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tables import ENDING_WORDS, ORDERS, printable
from batman_env.evaluation.tournaments import Tournament

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, SKY, ORANGE, RED, GREY = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#555555"
STYLE = {
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "batman",  # The same results give the same bytes.
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
WIDTH = 8.5
LONGEST_LABEL = 28


@contextlib.contextmanager
def style() -> Iterator[None]:
    """Every chart is drawn inside this."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        yield


def win_rates(evaluations: Sequence[Evaluation]) -> str:
    """An agent, and perhaps its baseline: over all games, by seat and by order of play."""
    players = range(evaluations[0].rules.num_players)
    labels = ["all games", *(f"in seat {i}" for i in players)]
    labels += [f"playing {ORDERS[i]}" for i in players]
    axes, marks = _rows(labels), []
    for i, (each, colour, marker) in enumerate(zip(evaluations, (BLUE, RED), "os", strict=False)):
        estimates = [each.wins, *each.by_seat, *each.by_order]
        values = [(e.value, *e.interval) if e.games else (np.nan,) * 3 for e in estimates]
        offset = 0.3 * (i - (len(evaluations) - 1) / 2)
        marks.append(_error_bars(axes, 100 * np.array(values), colour, marker, offset))
    axes.set_xlabel("win rate, %, with its 95% interval")
    _legend(axes, marks, [_label(each.agent) for each in evaluations])
    return _svg(axes)


def ratings(result: Tournament) -> str:
    axes = _rows([_label(each.agent) for each in result.ratings])
    _error_bars(axes, np.array([(e.rating, *e.interval) for e in result.ratings]), BLUE, "o")
    axes.set_xlabel("rating, with its 95% interval")
    return _svg(axes)


def cell_win_rates(result: Tournament) -> str:
    cells = [row[table] for table in result.cross_table for row in result.cross_table.values()]
    axes = _rows([_matchup(cell) for cell in cells], row_height=0.24)
    _error_bars(axes, 100 * np.array([(c.win_rate, *c.interval) for c in cells]), BLUE, "o")
    for row in range(len(result.ratings), len(cells), len(result.ratings)):
        axes.axhline(row - 0.5, color="#cccccc", linewidth=0.8)
    axes.set_xlabel("win rate, %, with its 95% interval")
    return _svg(axes)


def cross_table(result: Tournament) -> str:
    names = [_label(name) for name in result.cross_table]
    rates = 100 * np.array([cell.win_rate for cell in result.cells]).reshape(len(names), -1)
    axes = _rows(names, row_height=0.55)
    edges, darkest = np.arange(len(names) + 1) - 0.5, max(rates.max(), 1)
    axes.pcolormesh(edges, edges, rates, cmap="Blues", vmin=0, vmax=darkest, edgecolors="white")
    for (row, column), rate in np.ndenumerate(rates):
        colour = "white" if rate > 0.6 * darkest else "black"
        axes.text(column, row, f"{rate:.1f}", ha="center", va="center", color=colour)
    slanted = sum(map(len, names)) > 50
    axes.set_xticks(range(len(names)), names, rotation=30 * slanted)
    for label in axes.get_xticklabels() if slanted else ():
        label.set_horizontalalignment("right")
    axes.set(xlabel="against a table of", ylabel="win rate, %, of one")
    return _svg(axes)


def endings(rows: Sequence[Sequence[Evaluation]]) -> str:
    """One bar for each row: all the games in which its agent sat alone."""
    axes = _rows([_label(row[0].agent) for row in rows], row_height=0.5)
    left, bars = np.zeros(len(rows)), []
    for ending, colour in zip(ENDING_WORDS, (BLUE, SKY, ORANGE, GREY, RED), strict=True):
        shares = 100 * np.array([np.mean([c.ending(ending).value for c in row]) for row in rows])
        bars.append(axes.barh(range(len(rows)), shares, 0.7, left, color=colour, ec="white"))
        texts = [f"{share:.0f}%" if share >= 5 else "" for share in shares]
        ink = "black" if colour in (SKY, ORANGE) else "white"
        axes.bar_label(bars[-1], texts, label_type="center", color=ink)
        left += shares
    axes.set(xlim=(0, 100), xlabel="share of games, %")
    _legend(axes, bars, list(ENDING_WORDS.values()))
    return _svg(axes)


def _rows(labels: Sequence[str], row_height: float = 0.36) -> Axes:
    axes = Figure((WIDTH, 1.3 + row_height * len(labels)), layout="constrained").subplots()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return axes


def _error_bars(
    axes: Axes, figures: np.ndarray, colour: str, marker: str, offset: float = 0
) -> object:
    """A row of `figures` is a value, and its interval's low and high end."""
    values, lows, highs = figures.T
    errors = np.maximum([values - lows, highs - values], 0)
    axes.grid(axis="x", color="#e5e5e5")
    rows = np.arange(len(values)) + offset
    return axes.errorbar(values, rows, xerr=errors, fmt=marker, ms=4, capsize=3, color=colour)


def _legend(axes: Axes, marks: Sequence[Any], labels: Sequence[str]) -> None:
    axes.figure.legend(
        marks, labels, loc="outside upper center", ncols=len(labels), frameon=False, fontsize=10
    )


def _matchup(cell: Evaluation) -> str:
    return f"{_label(cell.agent)} against {_label(cell.against[0])}"


def _label(name: str) -> str:
    """A long path keeps its end, which says the most."""
    name = printable(name)
    return name if len(name) <= LONGEST_LABEL else "…" + name[1 - LONGEST_LABEL :]


def _svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
