"""The benchmark's decisions a second, as a picture."""

import io
from collections.abc import Mapping
from pathlib import Path

import matplotlib.figure

from batman_cli.benchmarks.figures import Figure
from batman_cli.benchmarks.stepping import PEER_MODULES
from batman_env import files

SHOWN = ("connect_four", "maedn", "aec", "batch", "two_threads")


def draw_chart(figures: Mapping[str, Figure], path: Path) -> None:
    """Points with their range, since bars mislead on a logarithmic axis."""
    chart = matplotlib.figure.Figure(figsize=(7.5, 2.6), layout="constrained")
    axes = chart.subplots()
    names = [name for name in SHOWN if name in figures]
    for row, name in enumerate(names):
        figure, colour = figures[name], "#777777" if name in PEER_MODULES else "#1f4e9c"
        axes.plot([min(figure.samples), max(figure.samples)], [row, row], color=colour)
        axes.plot(figure.median, row, "o", color=colour)
        text = f"{float(f'{figure.median:.2g}'):,.0f}"
        axes.annotate(
            text, (max(figure.samples), row), (8, 0), textcoords="offset points", va="center"
        )
    axes.set_yticks(range(len(names)), [figures[name].label for name in names])
    axes.set(xscale="log", ylim=(len(names) - 0.5, -0.5))
    axes.set_xlim(right=axes.get_xlim()[1] * 6)
    axes.set_xlabel("Decisions a second (the peers, in grey, are other games)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", alpha=0.3)
    picture = io.BytesIO()
    chart.savefig(picture, format=path.suffix[1:].lower(), dpi=120)
    files.write_whole(path, picture.getvalue())
