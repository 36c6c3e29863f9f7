"""From the fruit seen to the fruit that are there, by a ratio fitted to hand counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

LEVEL = 0.95
_CROSSOVER = 40
"""The count at which two variances are equal: that of occlusion by chance, which grows with the count, and that of
leafiness between rows, which grows with its square."""


class Estimate(NamedTuple):
    """A number of fruit, with its prediction interval where one can be given."""

    value: int
    low: int | None
    high: int | None


@dataclass(frozen=True)
class Calibration:
    """The ratio estimator: `Calibration(seen=[80, 120], actual=[110, 150]).estimate([100])`."""

    seen: Sequence[int]
    """The fruit seen in each video that was counted by hand. The sum must be above 0."""
    actual: Sequence[int]

    @property
    def factor(self) -> float:
        return sum(self.actual) / sum(self.seen)

    def estimate(self, seen: Sequence[int]) -> Estimate:
        """The total of other videos. The interval allows for the factor's error and for those videos' own scatter."""
        value, dof = self.factor * sum(seen), len(self.seen) - 1
        if not dof:
            return Estimate(round(value), None, None)
        from scipy.special import stdtrit  # Slow to load, and only hand counts need it.

        pairs = list(zip(self.seen, self.actual, strict=True))
        slope = sum(x * y / _variance(x) for x, y in pairs) / sum(x * x / _variance(x) for x, _ in pairs)
        scale = sum((y - slope * x) ** 2 / _variance(x) for x, y in pairs) / dof
        variance = sum(map(_variance, seen)) + (sum(seen) / sum(self.seen)) ** 2 * sum(map(_variance, self.seen))
        # The binomial variance is a floor, for hand counts that happen to agree.
        binomial = self.factor * abs(self.factor - 1) * sum(seen) * (1 + sum(seen) / sum(self.seen))
        tail = (1 + LEVEL) / 2
        half_width = max(stdtrit(dof, tail) * sqrt(scale * variance), stdtrit(1e6, tail) * sqrt(binomial))
        return Estimate(round(value), max(0, round(value - half_width)), round(value + half_width))


def _variance(seen: int) -> float:
    """Of the actual number, up to a common factor."""
    return (seen + 1) * (1 + seen / _CROSSOVER)
