"""Boxes as (..., 4) left, top, right and bottom."""

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes


def centres(boxes: Boxes) -> NDArray[np.float64]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Boxes) -> NDArray[np.float64]:
    return boxes[..., 2:] - boxes[..., :2]


def moved(boxes: Boxes, shifts: NDArray[np.float64], zoom: float = 1) -> Boxes:
    """Shifted by (..., 2), and enlarged about their centres."""
    middles, halves = centres(boxes) + shifts, sides(boxes) * zoom / 2
    return np.concatenate([middles - halves, middles + halves], -1)
