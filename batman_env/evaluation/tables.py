"""Results as tables of text, for the terminal, the report and the results page alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from batman_env.evaluation import remarks
from batman_env.evaluation.intervals import percent
from batman_env.evaluation.standings import Rating, Tournament
from batman_env.evaluation.summary import Evaluation

ORDERS = ("first", "second", "third", "fourth")
ENDING_WORDS = {
    "won": "Won alone",
    "shared": "Shared the win",
    "lost": "Lost on points",
    "penguin_wins": "The Penguin won",
    "turn_limit": "Turn limit",
}


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def printable(name: str) -> str:
    """A name may come from a file name, which can hold a terminal's control codes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def evaluation_table(result: Evaluation) -> Table:
    columns = [result, result.baseline] if result.baseline else [result]
    players = range(result.rules.num_players)
    rows = [["Win rate", *(percent(each.wins) for each in columns)]]
    if result.adjusted:
        rows.insert(
            0, ["Win rate, luck-adjusted", *(percent(e.adjusted or e.wins) for e in columns)]
        )
    rows += [[f"  in seat {i}", *(percent(each.by_seat[i]) for each in columns)] for i in players]
    rows += [
        [f"  playing {ORDERS[i]}", *(percent(each.by_order[i]) for each in columns)]
        for i in players
    ]
    rows += [
        [words, *(percent(each.ending(ending)) for each in columns)]
        for ending, words in ENDING_WORDS.items()
    ]
    rows += [
        ["Points a game", *(f"{each.mean_points:.2f}" for each in columns)],
        ["Turns a game", *(f"{each.mean_turns:.1f}" for each in columns)],
    ]
    header = ["", result.label, *(f"{each.label} (baseline)" for each in columns[1:])]
    networks = remarks.describe_networks(result.networks)
    notes = [f"Intervals are 95%. A win shared by k counts 1/k. {networks}".strip()]
    notes += remarks.on_sight(result) + remarks.on_stalling(result)
    notes += remarks.on_adjusting(result) + remarks.on_difference(result)
    title = (
        f"{result.label} against {result.opponents}: {result.games:,} games, "
        f"{remarks.describe_rules(result.rules)}, seed {result.seed}"
    )
    return Table(title, header, rows, "\n".join(notes))


def tournament_tables(result: Tournament) -> list[Table]:
    return [*rating_tables(result), *win_tables(result), unwon_table(result)]


def rating_tables(result: Tournament) -> list[Table]:
    """With the luck taken out first, if it was, and by the plain count."""
    where = f"{result.games:,} games, {remarks.describe_rules(result.rules)}, seed {result.seed}"
    scale = "Elo's scale, with random at 0. A game that nobody wins is lost by every seat."
    notes = [f"{scale} {remarks.describe_networks(result.networks)}".strip()]
    notes += remarks.on_sight(result) + remarks.on_stalling(result) + remarks.on_ratings(result)
    if not result.adjusted_ratings:
        return [_ratings(f"Ratings: {where}", result.ratings, "\n".join(notes))]
    return [
        _ratings(f"Ratings, luck-adjusted: {where}", result.adjusted_ratings, "\n".join(notes)),
        _ratings("Ratings by the plain count", result.ratings, ""),
    ]


def win_tables(result: Tournament) -> list[Table]:
    """The cross-table: with the luck taken out first, if it was, and by the plain count."""
    title = "win rate, %, of one agent (row) against a table of another (column)"
    note = f"{result.cells[0].games:,} games a cell, with 95% intervals."
    plain = _cross(title.capitalize(), result, lambda cell: percent(cell.wins, ""), note)
    if not result.adjusted_ratings:
        return [plain]
    adjusted = _cross(
        f"Luck-adjusted {title}", result, lambda cell: percent(cell.adjusted or cell.wins, ""), note
    )
    return [adjusted, plain._replace(title="The same by the plain count", note="")]


def unwon_table(result: Tournament) -> Table:
    title = "Games that nobody won: The Penguin's share / how many reached the turn limit"
    return _cross(title, result, lambda c: f"{c.penguin_wins:.1%} / {c.endings['turn_limit']:,}")


def _ratings(title: str, ratings: Sequence[Rating], note: str) -> Table:
    rows = [
        [
            each.agent,
            str(round(each.rating)),
            "{} to {}".format(*map(round, each.interval)),
            ", ".join(each.level_with) or "-",
        ]
        for each in ratings
    ]
    return Table(title, ["Agent", "Rating", "95% interval", "Cannot be told from"], rows, note)


def _cross(
    title: str, result: Tournament, text: Callable[[Evaluation], str], note: str = ""
) -> Table:
    rows = [[agent, *map(text, row.values())] for agent, row in result.cross_table.items()]
    return Table(title, ["", *result.cross_table], rows, note)
