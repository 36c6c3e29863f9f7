"""The training targets of a crop, on the network's output cells."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.segment.network import CELL, OFFSET_UNIT

UNKNOWN = 2**16 - 1
"""The ignore label: pixels with this id are left out of the losses."""
Targets = dict[str, NDArray[np.generic]]


def cell_targets(ids: Mask, fruit_size: float) -> Targets:
    """The targets for a square mask of ids, in which a typical fruit is `fruit_size` pixels wide.

    All are (h, w) but `offsets` (2, h, w): `fruit`, the share of a cell that is fruit; `known`; `ids`; `centres`;
    `sizes`; and `balance`, a cell's weight in the offset, size and class losses, which is lower in large fruit.
    """
    side = len(ids) // CELL
    known = ids != UNKNOWN
    coarse = (ids * known)[::CELL, ::CELL].astype(np.int32)
    rows, columns = np.nonzero(coarse)
    owner = np.unique(coarse[rows, columns], return_inverse=True)[1]
    area = np.bincount(owner)
    x, y = (np.bincount(owner, along) / area for along in (columns, rows))
    dx, dy = x[owner] - columns, y[owner] - rows
    # The diameter of the disc with the same second moment, which a leaf across the middle hardly changes.
    width = CELL * np.sqrt(8 * np.bincount(owner, dx**2 + dy**2) / area + 1)

    maps = np.zeros((5, side, side), np.float32)
    relative = width[owner] / fruit_size
    maps[:4, rows, columns] = dx / OFFSET_UNIT, dy / OFFSET_UNIT, np.log(relative), 1 / np.maximum(relative, 0.3)
    axis, large = np.arange(side), area * CELL**2 > (fruit_size / 6) ** 2
    for column, row, spread in zip(x[large], y[large], np.sqrt(width[large] * fruit_size) / 6 / CELL, strict=True):
        across, down = (np.exp(-0.5 * np.minimum(((axis - at) / spread) ** 2, 40)) for at in (column, row))
        np.maximum(maps[4], np.outer(down, across), out=maps[4])
    maps[4, maps[4] < 1e-4] = 0  # Denormal numbers slow a CPU down.
    return {
        "fruit": cv2.resize(((ids > 0) & known).astype(np.float32), (side, side), interpolation=cv2.INTER_AREA),
        "known": known[::CELL, ::CELL].astype(np.float32),
        "ids": coarse,
        "offsets": maps[:2],
        "sizes": maps[2],
        "balance": maps[3],
        "centres": maps[4],
    }
