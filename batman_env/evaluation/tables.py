"""Results as tables of text, for the terminal, the report and the results page alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from batman_env.evaluation.intervals import Estimate
from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tournaments import Tournament
from batman_env.game.rules import Rules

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


def percent(estimate: Estimate, unit: str = "%") -> str:
    """Like `27.1% (26.2 to 28.0)`, with more digits where the interval is narrow."""
    if not estimate.games:
        return "no games"
    value, low, high = _figures(estimate, "")
    return f"{value}{unit} ({low} to {high})"


def points(difference: Estimate, unit: str = " percentage points") -> str:
    value, low, high = _figures(difference, "+")
    return f"{value}{unit} ({low} to {high})"


def printable(name: str) -> str:
    """A name may come from a file name, which can hold a terminal's control codes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def describe_rules(rules: Rules) -> str:
    changed = rules.differences(Rules(rules.num_players))
    values = rules.options() | {"board": rules.board.name}
    return ", ".join([f"{rules.num_players} players", *(f"{n} {values[n]}" for n in changed)])


def describe_networks(networks: dict[str, str]) -> str:
    ways = {"likeliest": "plays its likeliest action", "sampled": "samples its actions"}
    return " ".join(f"{name} {ways[way]}." for name, way in networks.items())


def describe_opponents(against: Sequence[str]) -> str:
    return against[0] if len(set(against)) == 1 else ", ".join(against)


def verdict(agent: str, baseline: str, difference: Estimate) -> str:
    low, high = difference.interval
    if low <= 0 <= high:
        return f"These games cannot tell {agent} from {baseline}."
    return f"{agent} wins {'more' if low > 0 else 'less'} often than {baseline}."


def evaluation_table(result: Evaluation) -> Table:
    columns = [result, result.baseline] if result.baseline else [result]
    players = range(result.rules.num_players)
    rows = [["Win rate", *(percent(each.wins) for each in columns)]]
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
    header = ["", result.agent]
    notes = ["Intervals are 95%. A win shared by k counts 1/k.", describe_networks(result.networks)]
    if result.baseline and result.difference:
        header.append(f"{result.baseline.agent} (baseline)")
        notes.append(f"\nDifference on the same deals and dice: {points(result.difference)}.")
        notes.append("\n" + verdict(result.agent, result.baseline.agent, result.difference))
    title = (
        f"{result.agent} against {describe_opponents(result.against)}: {result.games:,} games, "
        f"{describe_rules(result.rules)}, seed {result.seed}"
    )
    return Table(title, header, rows, " ".join(filter(None, notes)).replace(" \n", "\n"))


def tournament_tables(result: Tournament) -> list[Table]:
    """The ratings, the cross-table, and the games that nobody won."""
    ratings = Table(
        f"Ratings: {result.games:,} games, {describe_rules(result.rules)}, seed {result.seed}",
        ["Agent", "Rating", "95% interval", "Cannot be told from"],
        [
            [
                each.agent,
                str(round(each.rating)),
                "{} to {}".format(*map(round, each.interval)),
                ", ".join(each.level_with) or "-",
            ]
            for each in result.ratings
        ],
        "Elo's scale, with random at 0. A game that nobody wins is lost by every seat. "
        f"{describe_networks(result.networks)}".strip(),
    )
    header, rows = ["", *result.cross_table], result.cross_table.items()
    wins = Table(
        "Win rate, %, of one agent (row) against a table of another (column)",
        header,
        [[agent, *(percent(cell.wins, "") for cell in row.values())] for agent, row in rows],
        f"{result.cells[0].games:,} games a cell, with 95% intervals.",
    )
    nobody = Table(
        "Games that nobody won: The Penguin's share / how many reached the turn limit",
        header,
        [[agent, *map(_nobody_won, row.values())] for agent, row in rows],
    )
    return [ratings, wins, nobody]


def _nobody_won(cell: Evaluation) -> str:
    return f"{cell.penguin_wins:.1%} / {cell.endings['turn_limit']:,}"


def _figures(estimate: Estimate, sign: str) -> list[str]:
    digits = max(1, math.ceil(-math.log10(100 * estimate.margin)))
    return [f"{100 * each:{sign}.{digits}f}" for each in (estimate.value, *estimate.interval)]
