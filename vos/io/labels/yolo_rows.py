"""What the numbers after a YOLO line's class are. The format does not say, and polygons and poses look alike.

A line holds a box (cx cy w h), a polygon, or a pose: a box, then x y or x y visibility for each keypoint.
A predictor may add a confidence, and a tracker then an id.
"""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Row = NDArray[np.float64]
Layout = Literal["pose", "polygon"]

_MOST_KEYPOINTS = 40  # Past this many corners, a line that could be either is an outline.


def layout_of(rows: Sequence[Row]) -> Layout | None:
    """Whether the rows are poses or polygons, or None if every row could be either."""
    rows = [row for row in rows if len(row) > 5]
    if len(set(map(len, rows))) != 1 or not all(map(_pose_readings, rows)):
        return "polygon"
    if all(map(has_visibility, rows)):
        return "pose"
    verdicts = set(map(_layout_by_shape, rows)) - {None}
    return verdicts.pop() if len(verdicts) == 1 else None


def _pose_readings(row: Row) -> list[NDArray[np.float64]]:
    """The (K, 2 or 3) keypoints of each way to read the row as a box in the picture, with its keypoints near it."""
    centre, size = row[:2], row[2:4]
    if size.min() <= 0 or (np.abs(centre - 0.5) + size / 2 > 0.52).any():
        return []
    readings = []
    for width, extra in product((2, 3), range(3 if _is_id(row[-1]) else 2)):
        values = row[4 : len(row) - extra]
        if len(values) and len(values) % width == 0:
            keypoints = values.reshape(-1, width)
            shown = keypoints[keypoints[:, :2].any(1) & keypoints[:, 2:].all(1), :2]
            if (np.abs(shown - centre) <= size).all():
                readings.append(keypoints)
    return readings


def has_visibility(row: Row) -> bool:
    """Whether it is a pose whose keypoints each end in 0, 1 or 2, as labelling tools write them."""
    return len(row) > 6 and len(row) % 3 == 1 and bool(np.isin(row[6::3], (0, 1, 2)).all())


def _layout_by_shape(row: Row) -> Layout | None:
    corners = _corners(row[:-1] if end_in_ids([row]) else row)
    reach = np.ptp(corners, axis=0).max() / row[2:4].max()
    if reach > 2.5:  # The corners of so large an outline would not all fall near so small a box.
        return "pose"
    is_compact = reach < 0.25 and len(corners) > 3  # A lone keypoint may well lie at its box's centre.
    return "polygon" if is_compact or _is_parallelogram(corners) or _is_simple_outline(corners) else None


def _corners(row: Row) -> NDArray[np.float64]:
    return row[: len(row) // 2 * 2].reshape(-1, 2)


def _is_simple_outline(corners: NDArray[np.float64]) -> bool:
    """Whether the corners form a convex polygon or, from 8 on, one that does not cross itself."""
    if not 4 < len(corners) <= _MOST_KEYPOINTS:
        return len(corners) > _MOST_KEYPOINTS
    starts = corners @ np.array([1, 1j])
    edges = np.roll(starts, -1) - starts
    sides = ((starts - starts[:, None]) * edges[:, None].conj()).imag.round(7)  # of each corner, from each edge
    straddles = sides * np.roll(sides, -1, axis=1) < 0
    return bool(sides.min() * sides.max() >= 0 or (len(corners) > 7 and not (straddles & straddles.T).any()))


def _is_parallelogram(corners: NDArray[np.float64]) -> bool:
    return len(corners) == 4 and np.abs([1, -1, 1, -1] @ corners).max() <= 0.01 * np.ptp(corners, axis=0).max()


def are_oriented_boxes(rows: Sequence[Row]) -> bool:
    """Whether the rows are rotated rectangles. In normalised coordinates these are parallelograms."""
    quads = [_corners(row) for row in rows]
    return all(map(_is_parallelogram, quads)) and any(np.abs(quad[1] - quad[0]).min() > 1e-4 for quad in quads)


def _is_id(value: float) -> bool:
    return value >= 1 and value % 1 == 0


def end_in_ids(rows: Sequence[Row]) -> bool:
    """Whether a tracker wrote the rows. A lone 1 may also be a last corner on the picture's lower edge."""
    ends = [row[-1] for row in rows if len(row) > 4 and _is_id(row[-1])]
    if not rows or len(set(ends)) < len(rows):
        return False
    if max(ends) > 1 or len(rows[0]) % 2:
        return True
    corners = _corners(rows[0])
    if len(corners) == 3:
        return bool((np.abs(corners[0] - 0.5) + corners[1] / 2 <= 0.52).all())
    return bool(np.abs(corners[-1] - corners[:-1]).max(1).min() > np.ptp(corners[:-1], axis=0).max())
