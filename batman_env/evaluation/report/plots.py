"""The report's plots of win rates, ratings, endings and losses, as SVG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from batman_env.evaluation.intervals import Estimate
from batman_env.evaluation.report import figures
from batman_env.evaluation.report.figures import BLUE, GREY, LINE, ORANGE, RED, SKY, wrapped
from batman_env.evaluation.standings import Tournament
from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tables import ENDING_WORDS, ORDERS

Names = Mapping[str, str]  # as a plot shows each of them
WIN_RATE = "win rate, % (95% interval)"
LONGEST_COLUMN_NAME = 14


def win_rates(evaluations: Sequence[Evaluation], names: Names) -> str:
    """An agent, and perhaps its baseline: over all games, by seat and by order of play."""
    first, players = evaluations[0], range(evaluations[0].rules.num_players)
    labels = ["luck-adjusted"] * bool(first.adjusted) + ["all games"]
    labels += [f"in seat {i}" for i in players] + [f"playing {ORDERS[i]}" for i in players]
    title = f"Win rate against {names[first.opponents]}\n{_games(first)}"
    key = [names[each.label] for each in evaluations]
    axes, marks = figures.with_rows(title, labels, more=2 * LINE * len(key)), []
    for i, (each, colour, marker) in enumerate(zip(evaluations, (BLUE, RED), "os", strict=False)):
        estimates = [*filter(None, [each.adjusted]), each.wins, *each.by_seat, *each.by_order]
        offset = 0.3 * (i - (len(evaluations) - 1) / 2)
        marks.append(_error_bars(axes, _percent(estimates), colour, marker, offset))
    axes.set_xlabel(WIN_RATE)
    figures.legend(axes, marks, key)
    return figures.to_svg(axes)


def ratings(result: Tournament, names: Names) -> str:
    rated = result.adjusted_ratings or result.ratings
    title = f"{_adjusted(result, 'Ratings')}\n{_games(result)}"
    axes = figures.with_rows(title, [names[each.agent] for each in rated])
    _error_bars(axes, np.array([(each.rating, *each.interval) for each in rated]), BLUE, "o")
    axes.set_xlabel("rating (95% interval)")
    return figures.to_svg(axes)


def cell_win_rates(result: Tournament, names: Names) -> str:
    """One panel for each table of opponents."""
    agents, labels = _long_and_short(result, names)
    titles = [wrapped(f"against {table}", 30 if labels == agents else 40) for table in agents]
    height = 0.4 + LINE * sum(len(labels) + 2 + figures.lines_in(title) for title in titles)
    figure = figures.titled(f"{_adjusted(result, 'Win rates')}\n{_games(result, True)}", height)
    panels = figure.subplots(len(labels))
    for axes, table, title in zip(panels, result.cross_table, titles, strict=True):
        cells = [row[table] for row in result.cross_table.values()]
        _error_bars(axes, _percent([cell.adjusted or cell.wins for cell in cells]), BLUE, "o")
        figures.name_rows(axes, labels)
        axes.set_title(title)
    panels[-1].set_xlabel(WIN_RATE)
    return figures.to_svg(panels[-1])


def cross_table(result: Tournament, names: Names) -> str:
    (agents, columns), count = _long_and_short(result, names), len(result.cross_table)
    rates = 100 * np.reshape([(c.adjusted or c.wins).value for c in result.cells], (count, count))
    rows = [wrapped(agent) for agent in agents]
    height = 2.1 + count * max(0.35, LINE * max(map(figures.lines_in, rows)) + 0.1)
    title = f"{_adjusted(result, 'Win rates')}, each against each\n{_games(result, True)}"
    axes = figures.titled(title, height, max(figures.WIDTH, 2 + 0.43 * count)).subplots()
    figures.name_rows(axes, rows)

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
    return figures.to_svg(axes)


def endings(rows: Sequence[Sequence[Evaluation]], names: Names) -> str:
    """One bar for each row: all the games in which its agent sat alone."""
    title = f"How games end\n{sum(cell.games for cell in rows[0]):,} games a bar"
    axes = figures.with_rows(title, [names[row[0].label] for row in rows], 0.4, more=4 * LINE)
    left, bars = np.zeros(len(rows)), []
    for ending, colour in zip(ENDING_WORDS, (BLUE, SKY, ORANGE, GREY, RED), strict=True):
        shares = 100 * np.array([np.mean([c.ending(ending).value for c in row]) for row in rows])
        bars.append(axes.barh(range(len(rows)), shares, 0.7, left, color=colour, ec="white"))
        texts = [f"{share:.0f}" if share >= 8 else "" for share in shares]
        ink = "black" if colour in (SKY, ORANGE) else "white"
        axes.bar_label(bars[-1], texts, label_type="center", color=ink)
        left += shares
    axes.set(xlim=(0, 100), xlabel="share of games, %")
    figures.legend(axes, bars, list(ENDING_WORDS.values()), columns=2)
    return figures.to_svg(axes)


def losses(by_agent: Mapping[str, Mapping[str, Estimate]], names: Names) -> str:
    """One panel for each agent, on its own scale. Each maps a kind of decision to its loss."""
    titles = [wrapped(names[agent], 28) for agent in by_agent]
    kinds = list(next(iter(by_agent.values())))
    height = 0.6 + LINE * sum(1.2 * len(kinds) + 1.2 + figures.lines_in(each) for each in titles)
    figure = figures.titled(
        "What each kind of decision loses in a game\nas a network judges it", height
    )
    panels = figure.subplots(len(titles), squeeze=False)[:, 0]
    for axes, title, by_kind in zip(panels, titles, by_agent.values(), strict=True):
        values = _percent(list(by_kind.values()))
        axes.barh(range(len(kinds)), values[:, 0], 0.7, color=SKY)
        _error_bars(axes, values, GREY, "none")
        figures.name_rows(axes, kinds)
        axes.set_title(title)
        axes.set_xlim(left=0)
    panels[-1].set_xlabel("% of a win (95% interval)")
    return figures.to_svg(panels[-1])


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
    return f"{result.rules.num_players} players, {games:,} games{' each' * each}"
