"""Which objects of two masks share pixels, and how many: all that J and the pixel metrics need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.vision.regions import measure_regions

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def ids_in(mask: Mask) -> Ints:
    return np.array([region.id for region in measure_regions(mask)], np.int64)


def pair_codes(truth: NDArray[Any], predicted: NDArray[Any]) -> Ints:
    """One sortable number for each pair of ids."""
    return truth.astype(np.int64) << 16 | predicted


def pair_ids(codes: Ints) -> tuple[Ints, Ints]:
    return codes >> 16, codes & 0xFFFF


@dataclass(frozen=True)
class Overlap:
    truth_ids: Ints
    predicted_ids: Ints
    pairs: Ints
    """The codes of the pairs of objects that share pixels, in rising order."""
    iou: Floats
    """Of each pair."""
    confusion: Ints
    """(2, 2) pixels, by whether they truly are foreground and whether they are predicted to be."""


@dataclass(frozen=True)
class FrameScore:
    """All that scoring keeps of one frame."""

    overlap: Overlap
    truth_with_boundary: Ints
    """The ids that have a boundary."""
    predicted_with_boundary: Ints
    pairs: Ints
    """The codes of the pairs whose F was measured."""
    f: Floats


def measure_overlap(truth: Mask, predicted: Mask) -> Overlap:
    """Sums over the runs in which neither mask changes, so the cost does not grow with the number of objects."""
    truth, predicted = truth.ravel(), predicted.ravel()
    changes = truth[1:] != truth[:-1]
    changes |= predicted[1:] != predicted[:-1]
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [truth.size]])
    pairs, which = np.unique(pair_codes(truth[edges[:-1]], predicted[edges[:-1]]), return_inverse=True)
    shared = np.bincount(which, np.diff(edges))
    rows, columns = pair_ids(pairs)
    truth_areas, predicted_areas = np.bincount(rows, shared), np.bincount(columns, shared)
    iou = shared / (truth_areas[rows] + predicted_areas[columns] - shared)
    objects = (rows > 0) & (columns > 0)
    return Overlap(
        truth_ids=np.flatnonzero(truth_areas[1:]) + 1,
        predicted_ids=np.flatnonzero(predicted_areas[1:]) + 1,
        pairs=pairs[objects],
        iou=iou[objects],
        confusion=np.bincount(2 * (rows > 0) + (columns > 0), shared, 4).astype(np.int64).reshape(2, 2),
    )
