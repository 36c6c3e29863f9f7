"""Where objects are expected, whether they show or not, and how far out that may be."""

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes
from vos.vision.boxes import centres, moved, sides

Floats = NDArray[np.float64]

ESTIMATE = np.dtype(
    [
        ("id", np.int64),
        ("box", np.float64, 4),  # The latest sighting, moved with the scene.
        ("extent", np.float64, 2),  # The whole object's width and height. A sighting may be only a sliver of it.
        ("shift", np.float64, 2),  # How far flow has moved the box since objects were last looked for. NaN if unknown.
        ("variance", np.float64),  # Of the error that flow has added since the sighting, in square pixels.
        ("unseen", np.float64),  # Seconds since the sighting, less those spent only in a keyframe.
        ("speed", np.float64),  # Its own, against its surroundings, in pixels a second. It takes masks to measure.
    ]
)
Estimates = NDArray[np.void]
"""(K,) of `ESTIMATE`, in one picture's pixels. A single row reads in the same way."""

SWAY = 1.1
"""How fast a fruit strays from its surroundings, in its widths a second."""
SLIP = 0.12
"""The flow's error, as a share of the shift that it finds."""
SMOOTHING = 0.95
"""The share of its extent that an object keeps at a smaller sighting: a leaf in front does not shrink a fruit."""
NEIGHBOURS = 5
"""How many sure neighbours say how a fruit moved."""


def sighted(ids: list[int], boxes: Boxes, before: Estimates | None = None) -> Estimates:
    """Estimates of objects that show at `boxes`, which keep their speed and most of their extent from `before`."""
    fresh = np.zeros(len(ids), ESTIMATE)
    fresh["id"], fresh["box"] = ids, boxes
    fresh["extent"] = sides(fresh["box"]).clip(1)
    if before is not None:
        _, now, then = np.intersect1d(fresh["id"], before["id"], return_indices=True)
        fresh["extent"][now] += SMOOTHING * (before["extent"][then] - fresh["extent"][now]).clip(0)
        fresh["speed"][now] = before["speed"][then]
    return fresh


def widths(estimates: Estimates) -> Floats:
    """Each whole object's longer side."""
    return np.asarray(estimates["extent"].max(-1))


def deviation(estimates: Estimates) -> Floats:
    """The standard deviation of each place, in pixels. It stops at one width: further off are the look-alikes."""
    return np.minimum(np.sqrt(_variance(estimates)), widths(estimates))


def surest(*groups: Estimates) -> Estimates:
    """For each id, by rising id, the estimate with the least variance; of equals, the first."""
    estimates = np.concatenate(groups)
    order = _variance(estimates).argsort(kind="stable")
    return estimates[order[np.unique(estimates["id"][order], return_index=True)[1]]]


def carry(estimates: Estimates, shifts: Floats, zoom: float) -> None:
    """Move the estimates by (K, 2) `shifts`, and enlarge them by `zoom`."""
    estimates["shift"] += shifts - (zoom - 1) * centres(estimates["box"])  # Zoom is the same for every layer.
    estimates["box"] = moved(estimates["box"], shifts, zoom)
    estimates["extent"] *= zoom


def follow_neighbours(estimates: Estimates, rows: NDArray[np.int64], boxes: Boxes) -> bool:
    """Move each estimate as the nearest of `rows` moved, which are now at `boxes`. Too few of them move nothing."""
    starts = centres(estimates["box"]) - estimates["shift"]
    rows, boxes = rows[has_start := np.isfinite(starts[rows, 0])], boxes[has_start]
    if len(rows) < 3:
        return False
    nearest = np.linalg.norm(starts[:, None] - starts[rows], axis=2).argsort(1)[:, :NEIGHBOURS]
    shifts = np.median((centres(boxes) - starts[rows])[nearest], axis=1)
    estimates["box"] = moved(estimates["box"], np.nan_to_num(shifts - estimates["shift"]))
    return True


def from_bytes(stored: bytes) -> Estimates:
    return np.frombuffer(stored, ESTIMATE).copy()


def _variance(estimates: Estimates) -> Floats:
    return np.asarray(estimates["variance"] + (SWAY * widths(estimates) * estimates["unseen"]) ** 2)
