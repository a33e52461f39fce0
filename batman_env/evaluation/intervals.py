"""95% intervals for shares of a win, and for differences between them."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

Z = NormalDist().inv_cdf(0.975)

# Shares are counted in twelfths, which two, three or four winners can split. Sums of whole numbers
# are exact, so a result cannot depend on the order in which games were added up.
UNITS_A_WIN = 12


@dataclass(frozen=True)
class Estimate:
    """A mean over `games` games, and its 95% interval."""

    value: float
    interval: tuple[float, float]
    games: int

    @property
    def margin(self) -> float:
        """Half the interval's width."""
        return (self.interval[1] - self.interval[0]) / 2

    def to_json(self, name: str = "win_rate") -> dict[str, Any]:
        return {"games": self.games, name: self.value, "interval": list(self.interval)}


@dataclass
class Tally:
    """All that the mean and the variance of some games' shares of the win need."""

    games: int = 0
    total: int = 0
    squares: int = 0

    @staticmethod
    def of(win_units: np.ndarray) -> "Tally":
        tally = Tally()
        tally.add(win_units)
        return tally

    def add(self, win_units: np.ndarray) -> None:
        values = win_units.astype(np.int64)
        self.games += len(values)
        self.total += int(values.sum())
        self.squares += int(values @ values)

    def rate(self) -> Estimate:
        """Agresti and Coull's interval, on the shares' own variance: a tie is not a coin toss."""
        return self._estimate(lowest=0, imagined=Z**2 / 2)

    def difference(self) -> Estimate:
        """For one share minus another, game by game: Bonett and Price's paired interval."""
        return self._estimate(lowest=-1, imagined=1)

    def _estimate(self, lowest: float, imagined: float) -> Estimate:
        """Imagined games at both ends of the scale keep a few equal results from looking sure."""
        total, squares = self.total / UNITS_A_WIN, self.squares / UNITS_A_WIN**2
        games = self.games + 2 * imagined
        mean = (total + imagined * (1 + lowest)) / games
        variance = (squares + imagined * (1 + lowest**2)) / games - mean**2
        margin = Z * math.sqrt(variance / games)
        interval = max(mean - margin, float(lowest)), min(mean + margin, 1.0)
        return Estimate(total / self.games if self.games else 0.0, interval, self.games)


def share_of(count: int, games: int) -> Estimate:
    """For something that happens in a game or does not."""
    return Tally(games, count * UNITS_A_WIN, count * UNITS_A_WIN**2).rate()
