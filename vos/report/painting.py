"""What edits do to one frame's mask."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.report.edits import Edit
from vos.vision.regions import Region

_SHIFT = 4  # Fractional bits in the coordinates that OpenCV draws.


class Repaint(NamedTuple):
    """The change from a tracked mask to the edited one."""

    renames: tuple[tuple[int, int], ...]
    """Old and new ids; 0 erases."""
    shapes: tuple[tuple[int, Edit], ...]
    """Added fruit with their ids. They are drawn in order, over what is there."""

    def apply(self, tracked: Mask) -> Mask:
        mask = tracked.astype(np.uint16)
        for old, new in self.renames:
            mask[tracked == old] = new
        for key, edit in self.shapes:
            corners = np.round((_corners(edit) - 0.5) * 2**_SHIFT).astype(np.int32)
            cv2.fillPoly(mask, [corners], key, shift=_SHIFT)
        return mask

    @property
    def signature(self) -> str:
        """Equal for repaints that give equal masks."""
        return repr([self.renames, *((key, edit.outline or edit.fruit.box) for key, edit in self.shapes)])


def shape_region(key: int, edit: Edit) -> Region:
    """An added fruit's measures, where there is no mask to draw it in."""
    left, top, right, bottom = map(round, edit.fruit.box)
    width, height = max(right - left, 1), max(bottom - top, 1)
    return Region(key, width * height, left + (width - 1) / 2, top + (height - 1) / 2, left, top, width, height)


def _corners(edit: Edit) -> NDArray[np.float64]:
    if edit.outline:
        return np.array(edit.outline)
    low, high = np.reshape(edit.fruit.box, (2, 2))
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    # A filled polygon includes its edge, so the radius stops at the last pixel's centre.
    return np.asarray((low + high) / 2 + (high - low - 1) / 2 * np.c_[np.cos(angles), np.sin(angles)])
