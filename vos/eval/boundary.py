"""The boundary measure F of Perazzi et al. (CVPR 2016), for all the objects of a frame at once.

Boundaries are kept as sorted lists of points, and "is there a point within the tolerance?" is one binary search for
each row of the disc. The cost follows the boundaries' length, not the image's area times the number of objects.
"""

import math

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.eval.overlap import Floats, Ints, pair_codes, pair_ids

_POINTS_AT_ONCE = 2_000_000


def tolerance(height: int, width: int) -> int:
    """How many pixels a boundary may be off."""
    return math.ceil(0.008 * math.sqrt(height**2 + width**2))


class Boundaries:
    """Every object's boundary pixels in one mask."""

    def __init__(self, mask: Mask, radius: int) -> None:
        height, width = mask.shape
        self.radius = radius
        # A point is id * plane + y * row + x. The margins keep a search inside its own row and its own object.
        self.row = width + self.radius
        self.plane = (height + self.radius) * self.row
        ids, y, x = _boundary_pixels(mask)
        self.points = np.sort(ids * self.plane + y * self.row + x)
        self.lengths = np.bincount(ids)
        """By id."""
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.ids = np.flatnonzero(self.lengths)
        """An object that fills the frame has no boundary, and is not among these."""

    def boxes(self) -> tuple[Ints, Ints]:
        """The (K, 2) least and greatest y, x of each of `ids`."""
        places = np.stack(np.divmod(self.points % self.plane, self.row), axis=1)
        return np.minimum.reduceat(places, self.starts[self.ids]), np.maximum.reduceat(places, self.starts[self.ids])


def _boundary_pixels(mask: Mask) -> tuple[Ints, Ints, Ints]:
    """The id, y and x of each boundary pixel: one whose 2×2 window is partly inside the object."""
    height, width = mask.shape
    # Edge padding gives DAVIS's border rule: the last row compares only rightward, and the last column only downward.
    padded = np.empty((height + 1, width + 1), mask.dtype)
    padded[:-1, :-1], padded[:-1, -1] = mask, mask[:, -1]
    padded[-1] = padded[-2]
    flat, row = padded.ravel(), width + 1
    across = flat[:-1] != flat[1:]
    mixed = flat[: -row - 1] != flat[row:-1]
    mixed |= across[:-row]
    mixed |= across[row:]
    mixed[width::row] = False
    places = np.flatnonzero(mixed)
    corners = flat[places + np.array([[0], [1], [row], [row + 1]])]  # (4, N)
    is_new = corners > 0
    for later in range(1, 4):
        is_new[later] &= (corners[later] != corners[:later]).all(axis=0)
    kept = np.flatnonzero(is_new)
    places = np.tile(places, 4)[kept]
    y = places // row
    return corners.ravel()[kept].astype(np.int64), y, places - y * row


def nearby_pairs(truth: Boundaries, predicted: Boundaries) -> Ints:
    """The codes of the pairs whose boxes come within the tolerance. F is 0 for all others."""
    (truth_low, truth_high), (low, high) = truth.boxes(), predicted.boxes()
    near = (truth_low[:, None] <= high + truth.radius) & (truth_high[:, None] >= low - truth.radius)
    rows, columns = np.nonzero(near.all(axis=2))
    return pair_codes(truth.ids[rows], predicted.ids[columns])


def f_measure(truth: Boundaries, predicted: Boundaries, pairs: Ints) -> Floats:
    """F for each pair of objects, both of which have a boundary."""
    truth_ids, predicted_ids = pair_ids(pairs)
    recall = _share_near(truth, truth_ids, predicted, predicted_ids)
    precision = _share_near(predicted, predicted_ids, truth, truth_ids)
    total = precision + recall
    return 2 * precision * recall / np.where(total > 0, total, 1)


def _share_near(source: Boundaries, ids: Ints, target: Boundaries, target_ids: Ints) -> Floats:
    """For each of `ids`, the share of its boundary that lies within the tolerance of its target's."""
    lengths = source.lengths[ids]
    if len(ids) > 1 and lengths.sum() > _POINTS_AT_ONCE:  # speckled masks put every object near every other
        halves = zip(np.array_split(ids, 2), np.array_split(target_ids, 2), strict=True)
        return np.concatenate([_share_near(source, some, target, theirs) for some, theirs in halves])
    owner = np.repeat(np.arange(len(ids)), lengths)
    picks = np.arange(len(owner)) + (source.starts[ids] - np.cumsum(lengths) + lengths)[owner]
    points = source.points[picks] + ((target_ids - ids) * source.plane)[owner]
    return (lengths - np.bincount(owner[_far_from(target, points)], minlength=len(ids))) / lengths


def _far_from(target: Boundaries, points: Ints) -> NDArray[np.intp]:
    """The positions in `points` of those with no point of `target` in their disc."""
    radius = target.radius
    targets = np.append(target.points, np.iinfo(np.int64).max)
    left = np.arange(len(points))
    # The widest rows first: they settle most points, which then leave the search.
    for dy in sorted(range(-radius, radius + 1), key=abs):
        if not len(left):
            break
        reach = math.isqrt(radius**2 - dy**2)
        start = points + (dy * target.row - reach)
        missed = targets[targets.searchsorted(start)] > start + 2 * reach
        points, left = points[missed], left[missed]
    return left
