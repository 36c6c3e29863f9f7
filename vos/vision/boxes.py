"""Boxes as (..., 4) left, top, right and bottom."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vos.core.types import Boxes


def centres(boxes: Boxes) -> NDArray[np.float64]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Boxes) -> NDArray[np.float64]:
    return boxes[..., 2:] - boxes[..., :2]


def moved(boxes: Boxes, shifts: NDArray[np.float64], zoom: float = 1) -> Boxes:
    """Shifted by (..., 2), and enlarged about their centres."""
    middles, halves = centres(boxes) + shifts, sides(boxes) * zoom / 2
    return np.concatenate([middles - halves, middles + halves], -1)


def grown(boxes: Boxes, pixels: ArrayLike) -> Boxes:
    """Each with its (...,) `pixels` more on every side."""
    return np.asarray(boxes + np.multiply.outer(pixels, [-1, -1, 1, 1]))


def common_shift(before: Boxes, after: Boxes) -> NDArray[np.float64]:
    """The xy shift that opposite edges agree on. One edge alone moves when a leaf passes."""
    first, second = after[..., :2] - before[..., :2], after[..., 2:] - before[..., 2:]
    return np.asarray(np.clip(0, np.minimum(first, second), np.maximum(first, second)))


def box_iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """The IoU of (..., 4) boxes with (..., 4) boxes, whose leading axes broadcast. Boxes without area have 0."""
    ours, theirs = np.asarray(first, float), np.asarray(second, float)
    extent = np.minimum(ours[..., 2:], theirs[..., 2:]) - np.maximum(ours[..., :2], theirs[..., :2])
    shared = extent.clip(0).prod(-1)
    union = sides(ours).prod(-1) + sides(theirs).prod(-1) - shared
    return np.asarray(np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0))
