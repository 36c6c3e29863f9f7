"""Which detection is which track: one assignment over one cost, a negative log likelihood."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from vos.core.types import Boxes
from vos.vision.boxes import centres, sides
from vos.vision.estimates import Estimates, deviation, follow_neighbours, widths

Costs = NDArray[np.float64]
"""(tracks, detections)."""

JITTER = 0.15
"""How far a detection's centre strays from its fruit's, in fruit widths."""
NEW_TRACK = 6.0
"""The cost above which a detection is more likely another fruit."""
SAME = NEW_TRACK / 2
"""The cost below which there is little doubt."""
LOOKS = 3.5
"""What a perfect correlation of templates takes off the cost."""
RESIZE = 0.8
"""The cost of a box's sides changing by a factor of e, and again of its outgrowing the whole fruit by that."""
SLACK = 0.35
"""A leaf that covers or uncovers part of a fruit moves its centre by this share of the change in size."""
SLIVER = 0.8
"""A track of slivers is still that of a whole fruit, of at least this share of the usual width."""


def associate(
    estimates: Estimates, boxes: Boxes, likeness: NDArray[np.float32], size: NDArray[np.int64]
) -> dict[int, int]:
    """The row in `estimates` of each detection that continues a track. Corrects the estimates' boxes.

    Flow may follow the leaves in front of a fruit. So the sure matches say how the fruit themselves moved, and every
    track is tried both where flow puts it and where its nearest sure neighbours do. `likeness` is the
    (tracks, detections) correlation of their templates, and `size` the picture's width and height.
    """
    if not len(estimates) or not len(boxes):
        return {}
    looks = LOOKS * likeness.clip(0)
    cost = place_costs(estimates, boxes) - looks + _absence_costs(estimates, size)
    rows, columns = _assign(cost, SAME)
    if follow_neighbours(estimates, rows, boxes[columns]):
        cost = np.minimum(cost, place_costs(estimates, boxes) - looks + _absence_costs(estimates, size))
    rows, columns = _assign(cost, NEW_TRACK)
    return dict(zip(columns.tolist(), rows.tolist(), strict=True))


def place_costs(estimates: Estimates, boxes: Boxes) -> Costs:
    """The cost of each detection's place and size, given each track."""
    expected, width = estimates["box"][:, None], widths(estimates)[:, None]
    found, known = sides(boxes).clip(1), sides(expected).clip(1)
    gap = (np.abs(centres(boxes) - centres(expected)) - SLACK * np.abs(found - known)).clip(0)
    whole = np.maximum(width, SLIVER * np.median(width))
    jitter = (JITTER * np.maximum(whole, found.max(1))) ** 2
    variance = deviation(estimates)[:, None] ** 2 + jitter
    place = 3 * np.log1p(np.vecdot(gap, gap) / (4 * variance)) + np.log(variance / jitter)  # Student's t.
    reshaping = np.abs(np.log(found) - np.log(known)).sum(2) / 2
    return np.asarray(place + RESIZE * (reshaping + np.log(found.max(1) / whole).clip(0)))


def _absence_costs(estimates: Estimates, size: NDArray[np.int64]) -> Costs:
    """(tracks, 1): the cost of showing at all, which rises once less than half of a box is in the picture."""
    beyond = (np.abs(centres(estimates["box"]) - size / 2) - size / 2).max(1).clip(0)
    variance = deviation(estimates) ** 2 + (JITTER * widths(estimates)) ** 2
    return np.asarray(beyond**2 / (2 * variance))[:, None]


def _assign(cost: Costs, limit: float) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    rows, columns = linear_sum_assignment(np.minimum(cost, limit))
    kept = cost[rows, columns] < limit
    return rows[kept], columns[kept]
