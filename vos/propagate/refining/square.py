"""The square of a frame that a close-up shows."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.nn.refiner import SIDE

Bytes = NDArray[np.uint8]


class Square(NamedTuple):
    """In the frame's pixels. It may reach past the frame's edges."""

    left: int
    top: int
    side: int

    @classmethod
    def around(cls, centre: NDArray[np.float64], side: int) -> "Square":
        left, top = np.rint(centre - side / 2).astype(int).tolist()
        return cls(left, top, side)

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.array([self.left, self.top]) + self.side / 2

    @property
    def pixels(self) -> tuple[slice, slice]:
        """The rows and columns of the frame."""
        rows, columns = (slice(max(start, 0), max(start + self.side, 0)) for start in (self.top, self.left))
        return rows, columns

    def is_in(self, size: tuple[int, ...]) -> bool:
        """Whether a frame of this size shows a good part of it."""
        shown = (min(span.stop, length) - span.start for span, length in zip(self.pixels, size, strict=False))
        return min(shown) > self.side / 4

    def enlarge(self, part: Bytes, border: int = cv2.BORDER_CONSTANT) -> Bytes:
        """Up to four channels of the square's `pixels`, at a close-up's size."""
        top, left = max(-self.top, 0), max(-self.left, 0)
        bottom, right = self.side - top - part.shape[0], self.side - left - part.shape[1]
        how = cv2.INTER_AREA if self.side > 1.5 * SIDE else cv2.INTER_LINEAR
        whole = cv2.copyMakeBorder(part, top, bottom, left, right, border)
        return np.asarray(cv2.resize(whole, (SIDE, SIDE), interpolation=how))

    def masks(self, mask: Mask, key: int) -> Bytes:
        """(SIDE, SIDE, 3): one object, the others, and what is in the picture."""
        part = mask[self.pixels]
        own = part == key
        return self.enlarge(np.dstack([own, (part > 0) ^ own, np.ones_like(own)]).view(np.uint8) * np.uint8(255))

    def restore(self, closeup: NDArray[Any], size: tuple[int, ...]) -> NDArray[Any]:
        """A close-up's map on the square's `pixels`, in a frame of this size."""
        whole = cv2.resize(closeup, (self.side, self.side))
        return np.asarray(whole[max(-self.top, 0) : size[0] - self.top, max(-self.left, 0) : size[1] - self.left])
