"""Each object's area, centre and box, at a cost that does not grow with the number of objects."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vos.core.types import Boxes, Mask, Probability


class Region(NamedTuple):
    """One object in one frame, in pixels. `x` and `y` are its centroid; the box starts at `left`, `top`."""

    id: int
    area: int
    x: float
    y: float
    left: int
    top: int
    width: int
    height: int

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return self.left, self.top, self.left + self.width, self.top + self.height


def measure_regions(mask: Mask) -> list[Region]:
    """The objects of a mask, by rising id. The sums run over horizontal runs, which are far fewer than pixels."""
    changes = np.ones(mask.shape, bool)
    np.not_equal(mask[:, 1:], mask[:, :-1], out=changes[:, 1:])
    starts = np.flatnonzero(changes)
    lengths, labels = np.diff(starts, append=mask.size), mask.ravel()[starts]
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels == 0) :]
    if not order.size:
        return []
    (rows, columns), lengths = np.divmod(starts[order], mask.shape[1]), lengths[order]
    ids, first = np.unique(labels[order], return_index=True)
    area = np.add.reduceat(lengths, first)
    x = np.add.reduceat(lengths * (columns + (lengths - 1) / 2), first) / area
    y = np.add.reduceat(lengths * rows, first) / area
    left, top = np.minimum.reduceat(columns, first), rows[first]
    width, height = np.maximum.reduceat(columns + lengths, first) - left, np.maximum.reduceat(rows, first) + 1 - top
    table = (column.tolist() for column in (ids, area, x, y, left, top, width, height))
    return [Region(*row) for row in zip(*table, strict=True)]


def boxes_of(regions: Iterable[Region]) -> Boxes:
    return np.array([region.box for region in regions], float).reshape(-1, 4)


def mean_within(mask: Mask, probability: Probability) -> dict[int, float]:
    """Each object's mean probability."""
    ids = mask[inside := mask > 0]
    totals, areas = np.bincount(ids, probability[inside]), np.bincount(ids)
    return {int(key): float(totals[key] / areas[key]) for key in np.flatnonzero(areas)}


def median_width(areas: ArrayLike) -> float:
    """The diameter of a disc with the median of these areas."""
    return 2 * float(np.sqrt(np.median(np.asarray(areas)) / np.pi))
