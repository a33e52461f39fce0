"""The figures as tables, for the terminal and for the page on performance."""

import re
from collections.abc import Mapping
from pathlib import Path

from batman_cli.benchmarks.figures import Figure
from batman_env import files
from batman_env.errors import InputError
from batman_env.evaluation.tables import Table

# Like with like: the name of one of our figures, and that of the figure which it is divided by.
PAIRS = {
    "batman_v0's AEC loop / PettingZoo's connect four": ("aec", "connect_four"),
    "batman_v1's AEC loop / PettingZoo's connect four": ("aec_v1", "connect_four"),
    "batman_v0's batch / Pgx's connect four": ("batch", "pgx_connect_four"),
    "the rules alone / Pgx's connect four": ("rules", "pgx_connect_four"),
    "batman_v1's batch / Pgx's connect four": ("batch_v1", "pgx_connect_four"),
    "two threads / one thread": ("two_threads", "one_thread"),
    "game.copy() / maedn's clone()": ("copy", "maedn_clone"),
}
PLACE = re.compile(r"(<!-- benchmark: ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def ratios(figures: Mapping[str, Figure]) -> dict[str, Figure]:
    """Each sample is divided by the one that was taken in the same round."""
    found = {}
    for label, (ours, theirs) in PAIRS.items():
        if ours in figures and theirs in figures:
            rounds = zip(figures[ours].samples, figures[theirs].samples, strict=True)
            found[f"{ours}/{theirs}"] = Figure(label, "times", [a / b for a, b in rounds])
    return found


def table_of(title: str, figures: Mapping[str, Figure], note: str = "") -> Table:
    rows = [
        [
            f"{figure.label} ({figure.note})" if figure.note else figure.label,
            f"{number(figure.median)} {figure.unit}",
            f"{number(min(figure.samples))} to {number(max(figure.samples))}"
            * (len(figure.samples) > 1),
        ]
        for figure in figures.values()
    ]
    return Table(title, ["What", "Median", "Range"], rows, note)


def number(value: float) -> str:
    """To three significant digits."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 999.5 else f"{value:.3g}"


def check_page(page: Path) -> None:
    if not PLACE.search(page.read_text("utf-8", "replace")):
        raise InputError(
            f'{page} has no place for a table, such as a line "<!-- benchmark: stepping -->" '
            'followed by "<!-- end -->".'
        )
    files.check_writable(page)


def fill_page(page: Path, parts: Mapping[str, Mapping[str, Figure]], machine: str) -> None:
    """Rewrite each place whose parts were all measured, and leave the rest of the page."""

    def fill(place: re.Match[str]) -> str:
        names = place[2].split()
        if names == ["machine"]:
            return f"{place[1]}\n{machine}.\n\n{place[3]}"
        if not all(parts.get(name) for name in names):
            return place[0]
        table = table_of("", {key: each for name in names for key, each in parts[name].items()})
        lines = [table.header, ["---", "---:", "---:"], *table.rows]
        grid = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
        return f"{place[1]}\n{grid}\n{place[3]}"

    text = page.read_text("utf-8", "surrogateescape")
    files.write_whole(page, PLACE.sub(fill, text).encode("utf-8", "surrogateescape"))
