"""Knowing a fruit again by its surroundings. Fruit look alike, but the leaves and twigs round each do not."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame, Mask
from vos.vision.motion import texture
from vos.vision.regions import Region
from vos.vision.scaling import shrink

FRUIT = 20
"""Pictures are compared at a scale that makes a fruit this wide."""
SIDE = 40
SEARCH = 14
"""A fruit's middle may lie this far from the middle of the part that shows."""
LIKENESS = 0.25
"""The least correlation of the surroundings."""
OVERLAP = 0.3
"""The least share of the new piece, or of the old outline, that the other must cover."""


class Landmark(NamedTuple):
    """(SIDE, SIDE) maps round one fruit."""

    texture: NDArray[np.uint8]
    outline: NDArray[np.uint8]


class Scene:
    """One frame, at the scale of landmarks."""

    def __init__(self, frame: Frame, fruit_size: float) -> None:
        self._scale = min(1.0, FRUIT / fruit_size)
        size = [max(1, round(side * self._scale)) for side in frame.shape[1::-1]]
        self._texture = texture(shrink(frame, size))

    def landmark(self, mask: Mask, region: Region) -> Landmark:
        return self._around(mask, region, SIDE)

    def likeness(self, mask: Mask, region: Region, landmarks: list[Landmark]) -> list[float]:
        """How well each landmark's surroundings fit round `region`; 0 if its fruit would then lie elsewhere."""
        here, scores = self._around(mask, region, SIDE + 2 * SEARCH), []
        for old in landmarks:
            _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(here.texture, old.texture, cv2.TM_CCOEFF_NORMED))
            shared = np.count_nonzero(here.outline[y : y + SIDE, x : x + SIDE] & old.outline)
            least = OVERLAP * min(np.count_nonzero(here.outline), np.count_nonzero(old.outline))
            scores.append(best if best > LIKENESS and shared > least else 0.0)
        return scores

    def _around(self, mask: Mask, region: Region, side: int) -> Landmark:
        corner = np.array([region.x, region.y]) * self._scale - side / 2
        picture = cv2.warpAffine(self._texture, np.c_[np.eye(2), -corner], (side, side), borderValue=128)
        ids = cv2.warpAffine(mask, np.c_[self._scale * np.eye(2), -corner], (side, side), flags=cv2.INTER_NEAREST)
        return Landmark(picture, (ids == region.id).view(np.uint8))
