"""`batman benchmark`."""

import os
import platform
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import typer

from batman_cli.benchmarks import footprint, learning, stepping
from batman_cli.benchmarks.figures import Effort, Figure
from batman_cli.benchmarks.targets import judge
from batman_cli.console import print_json, progress_bar, say
from batman_cli.measuring import print_tables
from batman_cli.options import AsJson
from batman_env.checks import one_of
from batman_env.errors import InputError
from batman_env.evaluation.tables import Table
from batman_env.extras import MissingExtraError, require_extra

PARTS: dict[str, Callable[[Effort], dict[str, Figure]]] = {
    "stepping": stepping.measure_stepping,
    "copying": stepping.measure_copying,
    "memory": footprint.measure_memory,
    "start": footprint.measure_start,
    "compiling": footprint.measure_compiling,
    "waiting": learning.measure_waiting,
    "learning": learning.measure_learning,
}
USUAL_PARTS = [part for part in PARTS if part != "learning"]
NOTE = (
    "The peers are different games, so this compares environments and not rules engines.\n"
    "A decision is one random legal action with four players (two in connect four), with the dice\n"
    "that follow it, the next player's full observation and legal actions, and restarts."
)


def benchmark(
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART", help=f"Any of {', '.join(PARTS)}. [default: all but the last]"
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, max=600, help="For each repeat.")] = 0.5,
    repeats: Annotated[int, typer.Option(min=1, max=1000)] = 7,
    chart: Annotated[Path | None, typer.Option(help="Draw the stepping to a .png or .svg.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure speed and memory beside other environments, in about two minutes."""
    parts = [one_of("--only", part, PARTS) for part in only or USUAL_PARTS]
    if not seconds >= 0:
        raise InputError("--seconds must be a number.")
    if chart is not None:
        require_extra("report", "--chart")
        if chart.suffix.lower() not in (".png", ".svg") or "stepping" not in parts:
            raise InputError("--chart needs a file that ends in .png or .svg, and the stepping.")
    missing = _missing("peers", "Measuring the peers") + _missing("train", "Measuring a learner")
    if any("[train]" in line for line in missing):
        parts = [part for part in parts if part not in ("waiting", "learning")]
    for line in missing:
        say(line)

    figures: dict[str, Figure] = {}
    with progress_bar("Measuring") as update:
        for done, part in enumerate(parts):
            update(done / len(parts), part)
            figures |= PARTS[part](Effort(seconds, repeats))
    if as_json:
        measured = {name: figure.to_json() for name, figure in figures.items()}
        context = {"machine": _machine(), "note": NOTE, "missing": missing}
        print_json(context | {"figures": measured, "targets": judge(figures)})
    else:
        _print(figures)
    if chart is not None:
        from batman_cli.benchmarks.chart import draw_chart

        draw_chart(figures, chart)


def _missing(extra: str, feature: str) -> list[str]:
    try:
        require_extra(extra, feature)
    except MissingExtraError as error:
        return [str(error)]
    return []


def _machine() -> dict[str, Any]:
    libraries = {name: metadata.version(name) for name in ("numba", "numpy", "pettingzoo")}
    system = {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count()}
    return system | {"python": platform.python_version()} | libraries


def _print(figures: dict[str, Figure]) -> None:
    rows = [
        [
            f"{figure.label} ({figure.note})" if figure.note else figure.label,
            f"{_number(figure.median)} {figure.unit}",
            f"{_number(min(figure.samples))} to {_number(max(figure.samples))}"
            * (len(figure.samples) > 1),
        ]
        for figure in figures.values()
    ]
    verdicts = [
        [each["label"], _number(each["value"]), each["target"], "met" if each["met"] else "missed"]
        for each in judge(figures)
    ]
    machine = ", ".join(f"{name} {value}" for name, value in _machine().items())
    print_tables(
        Table(machine, ["What", "Median", "Range"], rows, NOTE),
        Table("Targets", ["What", "Measured", "Target", ""], verdicts),
    )


def _number(value: float) -> str:
    """To three significant digits."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 1000 else f"{value:.3g}"
