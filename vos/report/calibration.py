"""From the fruit seen to the fruit that are there, by a ratio fitted to hand counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

LEVEL = 0.95
_CROSSOVER = 40
"""Which fruit hide is chance, whose variance grows with the count. Rows also differ in leafiness, whose variance grows
with its square. Above about this count the second is the larger."""


class Estimate(NamedTuple):
    """A number of fruit, with its prediction interval where one can be given."""

    value: int
    low: int | None
    high: int | None


@dataclass(frozen=True)
class Calibration:
    """The ratio estimator: `Calibration(seen=[80, 120], actual=[110, 150]).estimate([100])`."""

    seen: Sequence[int]
    """By video. Their sum must be above 0."""
    actual: Sequence[int]

    @property
    def factor(self) -> float:
        return sum(self.actual) / sum(self.seen)

    def estimate(self, seen: Sequence[int]) -> Estimate:
        """The total of other videos. The interval allows for the factor's error and for those videos' own scatter."""
        value, freedom = self.factor * sum(seen), len(self.seen) - 1
        if not freedom:
            return Estimate(round(value), None, None)
        from scipy.special import stdtrit  # Slow to load, and only hand counts need it.

        pairs = list(zip(self.seen, self.actual, strict=True))
        slope = sum(x * y / _spread(x) for x, y in pairs) / sum(x * x / _spread(x) for x, _ in pairs)
        scale = sum((y - slope * x) ** 2 / _spread(x) for x, y in pairs) / freedom
        spread = sum(map(_spread, seen)) + (sum(seen) / sum(self.seen)) ** 2 * sum(map(_spread, self.seen))
        # Counts that agree by luck must not promise more than the chance of hiding allows.
        chance = self.factor * abs(self.factor - 1) * sum(seen) * (1 + sum(seen) / sum(self.seen))
        tail = (1 + LEVEL) / 2
        reach = max(stdtrit(freedom, tail) * sqrt(scale * spread), stdtrit(1e6, tail) * sqrt(chance))
        return Estimate(round(value), max(0, round(value - reach)), round(value + reach))


def _spread(seen: int) -> float:
    return (seen + 1) * (1 + seen / _CROSSOVER)
