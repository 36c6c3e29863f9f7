"""Two sets of results for the same truth: the difference, and how much of it could be chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vos.core.errors import VosError
from vos.eval.result import Evaluation, ObjectScore
from vos.eval.tables import Table, percent

RESAMPLES = 10_000


@dataclass(frozen=True, repr=False)
class Comparison:
    """J&F of the results minus J&F of the other, from -1 to 1."""

    results: Evaluation
    other: Evaluation
    objects: Sequence[tuple[ObjectScore, ObjectScore]]
    """Each true object's score in the results and in the other, the greatest loss first."""
    interval: tuple[float, float] | None
    """The 95% bootstrap interval of `difference`. One sequence has none."""

    @property
    def difference(self) -> float:
        return self.results.jf - self.other.jf

    def table(self) -> Table:
        rows = []
        for ours, theirs in self.objects:
            gains = ours.jf - theirs.jf, ours.j.mean - theirs.j.mean, ours.f.mean - theirs.f.mean
            name = f"{ours.sequence}_{ours.id}"
            rows.append([name, percent(ours.jf), percent(theirs.jf), *(percent(gain, "+") for gain in gains)])
        return Table("Against the other results", ["Object", "J&F", "Other J&F", "J&F gain", "J gain", "F gain"], rows)

    def __repr__(self) -> str:
        verdict = f"J&F {100 * self.results.jf:.1f} against {100 * self.other.jf:.1f}: {100 * self.difference:+.1f}"
        if self.interval is None:
            return f"{verdict} (one sequence gives no interval)"
        low, high = self.interval
        count = len(self.results.sequences)
        return f"{verdict} (95% interval {100 * low:+.1f} to {100 * high:+.1f}, resampling {count} sequences)"


def compare(results: Evaluation, other: Evaluation, *, seed: int = 0) -> Comparison:
    """Compare two `evaluate` results on the same truth: the difference in J&F, and its 95% bootstrap interval.

    Both are from -1 to 1. Whole sequences are resampled, since the objects of one video are not independent.

        comparison = vos.compare(vos.evaluate("DAVIS", "new"), vos.evaluate("DAVIS", "old"))
        comparison.difference, comparison.interval  # 0.021, (0.004, 0.039)
    """
    if not (results.objects and other.objects):
        raise VosError(
            "a comparison is of J&F, which needs masks on every side", "Score each set of results by itself."
        )
    others = {(each.sequence, each.id): each for each in other.objects}
    if results.protocol != other.protocol or others.keys() != {(each.sequence, each.id) for each in results.objects}:
        raise VosError("the two evaluations cannot be compared", "Score both on the same truth, with the same options.")
    scored = [sequence.objects for sequence in results.sequences if sequence.objects]
    gains = np.array([sum(each.jf - others[each.sequence, each.id].jf for each in objects) for objects in scored])
    counts = np.array([len(objects) for objects in scored])
    interval = None
    if len(scored) > 1:
        random = np.random.default_rng(seed)
        draws = (random.integers(len(scored), size=len(scored)) for _ in range(RESAMPLES))
        low, high = np.quantile([gains[draw].sum() / counts[draw].sum() for draw in draws], [0.025, 0.975])
        interval = float(low), float(high)
    pairs = [(each, others[each.sequence, each.id]) for each in results.objects]
    return Comparison(results, other, sorted(pairs, key=lambda pair: pair[0].jf - pair[1].jf), interval)
