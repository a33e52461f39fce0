"""The JSON's `targets`, which scripts written for version 0.1.0 read. Nothing else uses them.

A target is judged only when the run measured all its figures.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from batman_cli.benchmarks.figures import Figure


class Target(NamedTuple):
    label: str
    figure: str
    beside: str | None  # the figure that it is divided by
    at_least: float | None = None
    at_most: float | None = None


TARGETS = (
    Target("AEC loop / connect_four_v3", "aec", "connect_four", at_least=10),
    Target("Batch / connect_four_v3", "batch", "connect_four", at_least=250),
    Target("Batch / maedn", "batch", "maedn", at_least=20),
    Target("two threads / one", "two_threads", "one_thread", at_least=1.6),
    Target("evaluate / Batch", "evaluation", "batch", at_least=0.5),
    Target("game.copy() / maedn clone()", "copy", "maedn_clone", at_least=1),
    Target("bytes a game", "memory", None, at_most=1000),
    Target("bytes a game, 40,960 / 4,096", "memory_tenfold", "memory", at_most=1),
    Target("first step / the libraries' import", "first_step", "import_libraries", at_most=2),
    Target("seconds of the first ever run", "compile", None, at_most=30),
    Target("VecEnv's % of MaskablePPO", "waiting", None, at_most=10),
    Target("VecEnv's % of batman train", "waiting_default", None, at_most=10),
    Target("time to 70% / that of SB3's MLP", "learning_default", "learning_plain", at_most=0.5),
)


def judge(figures: Mapping[str, Figure]) -> list[dict[str, Any]]:
    verdicts = []
    for label, figure, beside, at_least, at_most in TARGETS:
        if figure in figures and (beside is None or beside in figures):
            value = figures[figure].median / (figures[beside].median if beside else 1)
            met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
            target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
            verdicts.append({"label": label, "value": value, "target": target, "met": met})
    return verdicts
