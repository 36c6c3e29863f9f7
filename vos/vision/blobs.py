"""Connected components of a mask, value by value."""

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask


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
