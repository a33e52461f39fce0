"""How much agents differ that were trained alike, but for their seed."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

from batman_env.evaluation.summary import Evaluation


@dataclass(frozen=True)
class Spread:
    by_seed: dict[int, Evaluation]  # on the same deals, against the same opponents

    @property
    def rates(self) -> list[float]:
        return [each.win_rate for each in self.by_seed.values()]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.rates)

    @property
    def deviation(self) -> float | None:
        """The standard deviation between seeds. It includes the luck of the measuring games."""
        return statistics.stdev(self.rates) if len(self.by_seed) > 1 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval for the recipe's mean on these deals: each seed counts once."""
        from scipy import stats

        if self.deviation is None:
            return None
        seeds = len(self.by_seed)
        margin = float(stats.t.ppf(0.975, seeds - 1)) * self.deviation / math.sqrt(seeds)
        return max(self.mean - margin, 0.0), min(self.mean + margin, 1.0)

    def to_json(self) -> dict[str, Any]:
        return {
            "mean": self.mean,
            "standard_deviation": self.deviation,
            "interval": self.interval and list(self.interval),
            "lowest": min(self.rates),
            "highest": max(self.rates),
            "by_seed": [{"seed": seed} | each.figures() for seed, each in self.by_seed.items()],
        }
