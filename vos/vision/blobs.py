"""Tells a mask of classes from a mask of objects, and splits it into one object a blob."""

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask

_MOST_CLASSES = 8


def split_blobs(mask: Mask) -> tuple[NDArray[np.int32], list[int]]:
    """Number each value's 8-connected blobs from 1. Also returns each blob's value."""
    from scipy import ndimage  # slow to import, and scoring DAVIS never needs it

    blobs, values = np.zeros(mask.shape, np.int32), list[int]()
    for value, box in enumerate(ndimage.find_objects(mask), 1):
        if box is not None:
            own, count = ndimage.label(mask[box] == value, np.ones((3, 3)))
            blobs[box] += np.where(own > 0, own + len(values), 0)
            values += [value] * count
    return blobs, values


def holds_classes(mask: Mask) -> bool:
    """Whether values are shared by separate objects: one value has several blobs, or a few have over two each.

    Among several values, a blob under a tenth of its value's largest is a piece that a leaf cut off, and no object.
    """
    count = len(np.unique(mask[mask > 0]))
    if not 0 < count <= _MOST_CLASSES:
        return False
    blobs, values = split_blobs(mask)
    if count == 1:
        return len(values) > 1
    areas, largest = np.bincount(blobs[blobs > 0])[1:], np.zeros(max(values) + 1)
    np.maximum.at(largest, values, areas)
    return bool((10 * areas >= largest[values]).sum() > 2 * count)
