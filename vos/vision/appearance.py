"""Re-identification templates: how a fruit and its surroundings look."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes, Frame
from vos.vision.boxes import centres, sides

SIDE = 6
CHANNELS = 3 * SIDE**2
CONTEXT = 1.3
"""A template's side, in the box's longer sides."""
_GRID = (np.indices((2 * SIDE, 2 * SIDE))[::-1].reshape(2, -1).T + 0.5) / (2 * SIDE) - 0.5


def cut_templates(frame: Frame, boxes: Boxes) -> NDArray[np.float32]:
    """(K, CHANNELS) of unit length, so that the product of two is a correlation, which exposure leaves alone."""
    if not len(boxes):
        return np.zeros((0, CHANNELS), np.float32)
    places = centres(boxes)[:, None] - 0.5 + _GRID * CONTEXT * sides(boxes).max(1, initial=SIDE)[:, None, None]
    samples = cv2.remap(frame, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cells = cv2.resize(samples.reshape(-1, 2 * SIDE, 3), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    light = np.sqrt(cells.reshape(len(boxes), -1, 3), dtype=np.float32)
    light -= light.mean(2, keepdims=True) / 2  # Colour says more than brightness.
    flat = (light - light.mean(1, keepdims=True)).reshape(len(boxes), -1)
    return np.asarray(flat / np.sqrt(np.vecdot(flat, flat) + 1)[:, None])
