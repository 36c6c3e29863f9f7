"""Choosing the view by which an edit names a fruit, and finding that fruit again in another run's tracks."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from vos.report.edits import Anchor, Box
from vos.report.tables import Rows, boxes_of
from vos.vision.boxes import box_iou

MATCH_IOU = 0.4
"""The least IoU at which a box is taken for an anchor's fruit."""


def view_quality(rows: Rows) -> NDArray[np.float64]:
    """(T,) for one fruit's rows: high where its mask is round, sure and at least its usual size.

    Size beyond the usual gains nothing, since the largest masks are those that spill onto a neighbour. The middle of
    the track is a little preferred: another run is likelier to have the fruit there too.
    """
    length = np.maximum(np.maximum(rows["width"], rows["height"]), 1)
    size = rows["area"] / length
    shown = size / length * np.minimum(size, np.sort(size)[len(size) * 3 // 5])
    sure = np.where(rows["confidence"] > 0, rows["confidence"], 1)
    return np.asarray(shown * sure * (1 - 0.05 * np.linspace(-1, 1, len(rows)) ** 2))


def best_view(rows: Rows) -> tuple[int, Box]:
    """The frame and box where one fruit shows best."""
    row = rows[view_quality(rows).argmax()]
    return int(row["frame"]), tuple(boxes_of(row).tolist())


def make_anchor(frame: int, box: Box, key: int | None, present: Mapping[int, Box]) -> Anchor:
    """The anchor of fruit `key`, among the fruit `present` on that frame."""
    others = [other for other_key, other in present.items() if other_key != key]
    overlaps = box_iou(box, np.reshape(others, (-1, 4)))
    beside = others[overlaps.argmax()] if overlaps.max(initial=0) >= MATCH_IOU / 2 else None
    return Anchor(frame=frame, box=box, id=key, beside=beside)


def find_fruit(anchor: Anchor, present: Mapping[int, Box]) -> int | None:
    """The id, among the fruit `present` on the anchor's frame, that it means."""
    ids, boxes = list(present), np.reshape(list(present.values()), (-1, 4))
    fit = box_iou(anchor.box, boxes)
    if anchor.beside:
        fit[box_iou(anchor.beside, boxes) > fit] = 0
    if fit.max(initial=0) < MATCH_IOU:
        return None
    return max(zip(fit, ids, strict=True), key=lambda pair: (pair[0], pair[1] == anchor.id))[1]
