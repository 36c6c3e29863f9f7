"""An object's pixels, without the rest of the picture."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vos.io.labels.base import Size


class Patch(NamedTuple):
    top: int
    left: int
    pixels: NDArray[np.bool_]

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def within(self, size: Size) -> "Patch":
        top, left = max(self.top, 0), max(self.left, 0)
        rows = slice(top - self.top, max(size[0] - self.top, 0))
        return Patch(top, left, self.pixels[rows, left - self.left : max(size[1] - self.left, 0)])
