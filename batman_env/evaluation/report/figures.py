"""What all the report's plots share. They need the `report` extra."""

import contextlib
import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batman_env.evaluation.tables import printable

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
LABEL_WIDTH, TITLE_WIDTH, LONGEST_NAME = 20, 48, 54  # characters


@contextlib.contextmanager
def style() -> Iterator[None]:
    """Every plot is drawn inside this."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        yield


def titled(title: str, height: float, width: float = WIDTH) -> Figure:
    """`height` is in inches, and leaves the title out."""
    title = "\n".join(wrapped(line, TITLE_WIDTH) for line in title.split("\n"))
    figure = Figure((width, height + 1.15 * LINE * lines_in(title)), layout="constrained")
    figure.suptitle(title)
    return figure


def with_rows(title: str, labels: Sequence[str], row_height: float = 0.3, more: float = 0) -> Axes:
    """Axes with a named row for each label, and `more` inches for a legend."""
    labels = [wrapped(label) for label in labels]
    row_height = max(row_height, LINE * max(map(lines_in, labels)) + 0.1)
    axes = titled(title, 0.75 + more + row_height * len(labels)).subplots()
    name_rows(axes, labels)
    return axes


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def legend(axes: Axes, marks: Sequence[Any], labels: Sequence[str], columns: int = 1) -> None:
    labels = [wrapped(label, TITLE_WIDTH) for label in labels]
    axes.figure.legend(marks, labels, loc="outside lower center", ncols=columns, frameon=False)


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


def wrapped(text: str, width: int = LABEL_WIDTH) -> str:
    return textwrap.fill(text, width)


def lines_in(text: str) -> int:
    return text.count("\n") + 1


def to_svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
