"""The report's plots, as SVG. They need the `report` extra."""

import contextlib
import io
import itertools
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from matplotlib.text import Text

from batman_env.evaluation.results import Evaluation, Tournament
from batman_env.evaluation.statistics import Estimate
from batman_env.evaluation.summaries import ENDING_WORDS, ORDERS, printable
from batman_env.game.board import Board

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, SKY, ORANGE, RED, GREY = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#555555"
GREEN, PINK = "#009E73", "#CC79A7"
STYLE = {
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "batman",  # The same results give the same bytes.
    "font.size": 10,
    "figure.titlesize": 11,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlepad": 4,
    "figure.constrained_layout.hspace": 0.05,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
WIDTH = 4.6  # inches: so narrow that the text stays legible on a phone, or in a paper's column
LINE = 0.17  # inches
LABEL_WIDTH, LEGEND_WIDTH, TITLE_WIDTH, LONGEST_NAME = 22, 44, 48, 120  # characters
# A line may end after a space or a separator, though not inside a number, and before a capital.
BREAKS = re.compile(r"(?<=[ :_/\\-])|(?<=[.,])(?=\D)|(?<=[a-z])(?=[A-Z])")
WIN_RATE = "win rate, % (95% interval)"
LONGEST_COLUMN_NAME = 14
INCHES_A_SPACE = 0.36
MOST_NUMBERED_COLUMNS = 24
HEAT_MAP_KEY = "circle: a chip may lie there; thick edge: Battle Space"

Names = Mapping[str, str]  # as a plot shows each of them


@contextlib.contextmanager
def style() -> Iterator[None]:
    """Every plot is drawn inside this."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        yield


def win_rates(evaluations: Sequence[Evaluation], names: Names) -> str:
    """An agent, and perhaps its baseline: over all games, by seat and by order of play."""
    first, players = evaluations[0], range(evaluations[0].rules.num_players)
    labels = ["luck-adjusted", "all games"] if first.adjusted else ["all games"]
    labels += [f"in seat {i}" for i in players] + [f"playing {ORDERS[i]}" for i in players]
    title = f"Win rate against {names[first.opponents]}\n{_games(first)}"
    key = [names[each.label] for each in evaluations]
    key_lines = sum(_lines_in(_wrapped(each, LEGEND_WIDTH)) for each in key)
    axes, marks = _with_rows(title, labels, more=LINE * (1 + key_lines)), []
    for i, (each, colour, marker) in enumerate(zip(evaluations, (BLUE, RED), "os", strict=False)):
        estimates = [*filter(None, [each.adjusted]), each.wins, *each.by_seat, *each.by_order]
        offset = 0.3 * (i - (len(evaluations) - 1) / 2)
        marks.append(_error_bars(axes, _percent(estimates), colour, marker, offset))
    axes.set_xlabel(WIN_RATE)
    _legend(axes, marks, key)
    return _to_svg(axes)


def ratings(result: Tournament, names: Names) -> str:
    rated = result.adjusted_ratings or result.ratings
    title = f"{_adjusted(result, 'Ratings')}\n{_games(result)}"
    axes = _with_rows(title, [names[each.agent] for each in rated])
    _error_bars(axes, np.array([(each.rating, *each.interval) for each in rated]), BLUE, "o")
    axes.set_xlabel("rating (95% interval)")
    return _to_svg(axes)


def cell_win_rates(result: Tournament, names: Names) -> str:
    """One panel for each table of opponents."""
    agents, labels = _long_and_short(result, names)
    titles = [_wrapped(f"against {table}", 30 if labels == agents else 40) for table in agents]
    height = 0.4 + LINE * sum(len(labels) + 2 + _lines_in(title) for title in titles)
    figure = _titled(f"{_adjusted(result, 'Win rates')}\n{_games(result, True)}", height)
    panels = figure.subplots(len(labels))
    for axes, table, title in zip(panels, result.cross_table, titles, strict=True):
        cells = [row[table] for row in result.cross_table.values()]
        _error_bars(axes, _percent([cell.adjusted or cell.wins for cell in cells]), BLUE, "o")
        _name_rows(axes, labels)
        axes.set_title(title)
    panels[-1].set_xlabel(WIN_RATE)
    return _to_svg(panels[-1])


def cross_table(result: Tournament, names: Names) -> str:
    (agents, columns), count = _long_and_short(result, names), len(result.cross_table)
    rates = 100 * np.reshape([(c.adjusted or c.wins).value for c in result.cells], (count, count))
    rows = [_wrapped(agent) for agent in agents]
    height = 2.1 + count * max(0.35, LINE * max(map(_lines_in, rows)) + 0.1)
    title = f"{_adjusted(result, 'Win rates')}, each against each\n{_games(result, True)}"
    axes = _titled(title, height, max(WIDTH, 2 + 0.43 * count)).subplots()
    _name_rows(axes, rows)

    edges, darkest = np.arange(count + 1) - 0.5, max(rates.max(), 1)
    mesh = axes.pcolormesh(edges, edges, rates, cmap="Blues", vmin=0, vmax=darkest, ec="white")
    for (row, column), rate in np.ndenumerate(rates):
        colour = "white" if rate > 0.6 * darkest else "black"
        axes.text(column, row, f"{rate:.1f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(count), columns)
    if columns == agents:
        axes.set_xticklabels(columns, rotation=35, ha="right", rotation_mode="anchor")
    axes.set(xlabel="against a table of", ylabel="one agent")
    axes.figure.colorbar(mesh, ax=axes, location="bottom", label="win rate, %")
    return _to_svg(axes)


def endings(rows: Sequence[Sequence[Evaluation]], names: Names) -> str:
    """One bar for each row: all the games in which its agent sat alone."""
    title = f"How games end\n{sum(cell.games for cell in rows[0]):,} games a bar"
    axes = _with_rows(title, [names[row[0].label] for row in rows], 0.4, more=4 * LINE)
    left, bars = np.zeros(len(rows)), []
    for ending, colour in zip(ENDING_WORDS, (BLUE, SKY, ORANGE, GREY, RED), strict=True):
        shares = 100 * np.array([np.mean([c.ending(ending).value for c in row]) for row in rows])
        bars.append(axes.barh(range(len(rows)), shares, 0.7, left, color=colour, ec="white"))
        texts = [f"{share:.0f}" if share >= 8 else "" for share in shares]
        ink = "black" if colour in (SKY, ORANGE) else "white"
        axes.bar_label(bars[-1], texts, label_type="center", color=ink)
        left += shares
    axes.set(xlim=(0, 100), xlabel="share of games, %")
    _legend(axes, bars, list(ENDING_WORDS.values()), columns=2)
    return _to_svg(axes)


def losses(by_agent: Mapping[str, Mapping[str, Estimate]], names: Names) -> str:
    """One panel for each agent, on its own scale. Each maps a kind of decision to its loss."""
    titles = [_wrapped(names[agent], 28) for agent in by_agent]
    kinds = list(next(iter(by_agent.values())))
    height = 0.6 + LINE * sum(1.2 * len(kinds) + 1.2 + _lines_in(each) for each in titles)
    figure = _titled("What each kind of decision loses in a game\nas a network judges it", height)
    panels = figure.subplots(len(titles), squeeze=False)[:, 0]
    for axes, title, by_kind in zip(panels, titles, by_agent.values(), strict=True):
        values = _percent(list(by_kind.values()))
        axes.barh(range(len(kinds)), values[:, 0], 0.7, color=SKY)
        _error_bars(axes, values, GREY, "none")
        _name_rows(axes, kinds)
        axes.set_title(title)
        axes.set_xlim(left=0)
    panels[-1].set_xlabel("% of a win (95% interval)")
    return _to_svg(panels[-1])


def heat_map(board: Board, moves: np.ndarray, agent: str) -> str:
    """Where an agent's moves end. `moves` has a count for each space."""
    rows, columns = (
        1 + max(each) for each in zip(*((c.row, c.column) for c in board.cells), strict=True)
    )
    numbered = columns <= MOST_NUMBERED_COLUMNS
    width = max(WIDTH, 0.6 + INCHES_A_SPACE * min(columns, MOST_NUMBERED_COLUMNS))
    side = min(INCHES_A_SPACE, width / columns)
    levels = [
        (level, list(spaces))
        for level, spaces in itertools.groupby(enumerate(board.cells), lambda each: each[1].level)
    ]
    title = f"{agent}\nwhere its {moves.sum():,} moves end"
    height = len(levels) * (0.35 + side * rows)
    flat = height < 3  # Beside such a board, the scale would have no room for its label.
    figure = _titled(title, height + (1.4 if flat else 0.5), width)
    panels = figure.subplots(len(levels), squeeze=False)[:, 0]

    shares = 100 * moves / max(moves.sum(), 1)
    darkest, blues = shares.max() or 1, colormaps["Blues"]
    for axes, (level, spaces) in zip(panels, levels, strict=True):
        for space, cell in spaces:
            x, y, shade = cell.column, cell.row, shares[space] / darkest
            ink = "white" if shade > 0.6 else "black"
            edge = {"ec": "black", "lw": 2, "zorder": 2} if cell.mark == "B" else {"ec": "#999999"}
            marks: list[Artist] = [Rectangle((x - 0.5, y - 0.5), 1, 1, fc=blues(shade), **edge)]
            if space in board.circles:
                marks.append(Circle((x, y), 0.42, fill=False, ec=ink, lw=0.8))
            if numbered:
                marks.append(Text(x, y, str(space), ha="center", va="center_baseline", color=ink))
            for mark in marks:
                axes.add_artist(mark).set_in_layout(False)  # Measuring each one is slow.
        axes.set(xlim=(-0.6, columns - 0.4), ylim=(rows - 0.4, -0.6), aspect=1, title=level)
        axes.set_axis_off()
    scale = ScalarMappable(Normalize(0, darkest), blues)
    place = "bottom" if flat else "right"
    figure.colorbar(scale, ax=panels, shrink=0.6, location=place, label="share of its moves, %")
    figure.supxlabel(HEAT_MAP_KEY, fontsize=10)
    return _to_svg(panels[0])


def short_names(names: Sequence[str]) -> dict[str, str]:
    """A very long name keeps its start, its end, and the place where it differs from the others."""
    short: dict[str, str] = {}
    for name in names:
        text, third = printable(name), LONGEST_NAME // 3
        if len(text) > LONGEST_NAME:
            others = [printable(other) for other in names if other != name]
            alike = max((_first_difference(text, other) for other in others), default=0)
            middle = min(max(alike - third // 2, third), len(text) - 2 * third)
            text = "…".join([text[:third], text[middle : middle + third], text[-third:]])
        short[name] = f"{text} #{len(short) + 1}" if text in short.values() else text
    return short


def _first_difference(one: str, other: str) -> int:
    return next((i for i, letter in enumerate(one) if other[i : i + 1] != letter), len(one))


def _titled(title: str, height: float, width: float = WIDTH) -> Figure:
    """A figure with a title. `height` is in inches, and leaves the title out."""
    title = "\n".join(_wrapped(line, TITLE_WIDTH) for line in title.split("\n"))
    figure = Figure((width, height + 1.15 * LINE * _lines_in(title)), layout="constrained")
    figure.suptitle(title)
    return figure


def _with_rows(title: str, labels: Sequence[str], row_height: float = 0.3, more: float = 0) -> Axes:
    """Axes with a named row for each label, and `more` inches for a legend."""
    labels = [_wrapped(label) for label in labels]
    row_height = max(row_height, LINE * max(map(_lines_in, labels)) + 0.1)
    axes = _titled(title, 0.75 + more + row_height * len(labels)).subplots()
    _name_rows(axes, labels)
    return axes


def _name_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def _legend(axes: Axes, marks: Sequence[Any], labels: Sequence[str], columns: int = 1) -> None:
    labels = [_wrapped(label, LEGEND_WIDTH) for label in labels]
    axes.figure.legend(marks, labels, loc="outside lower center", ncols=columns, frameon=False)


def _wrapped(text: str, width: int = LABEL_WIDTH) -> str:
    """In lines that end between a name's words. Only a word longer than a line is cut."""
    lines = [""]
    for word in BREAKS.split(text):
        for piece in (word[at : at + width] for at in range(0, len(word), width)):
            if len(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def _lines_in(text: str) -> int:
    return text.count("\n") + 1


def _to_svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def _long_and_short(result: Tournament, names: Names) -> tuple[list[str], list[str]]:
    """The agents' labels. If a name is long, each gets a number that stands for it on an axis."""
    agents = [names[agent] for agent in result.cross_table]
    if max(map(len, agents)) <= LONGEST_COLUMN_NAME:
        return agents, agents
    numbers = [f"[{place}]" for place in range(1, len(agents) + 1)]
    return [f"{number} {name}" for number, name in zip(numbers, agents, strict=True)], numbers


def _percent(estimates: Sequence[Estimate]) -> np.ndarray:
    return 100 * np.array([(e.value, *e.interval) if e.games else [np.nan] * 3 for e in estimates])


def _error_bars(
    axes: Axes, rows: np.ndarray, colour: str, marker: str, offset: float = 0
) -> object:
    """Each of `rows` is a value, and its interval's low and high end."""
    values, lows, highs = rows.T
    errors = np.maximum([values - lows, highs - values], 0)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="#e5e5e5")
    axes.locator_params(axis="x", nbins=5)
    places = np.arange(len(values)) + offset
    return axes.errorbar(values, places, xerr=errors, fmt=marker, ms=4, capsize=3, color=colour)


def _adjusted(result: Tournament, title: str) -> str:
    return f"Luck-adjusted {title.lower()}" if result.adjusted_ratings else title


def _games(result: Evaluation | Tournament, each: bool = False) -> str:
    games = result.cells[0].games if each and isinstance(result, Tournament) else result.games
    return f"{result.rules.num_players} players, {games:,} games{' each' if each else ''}"
