"""From a picture as it is stored to the picture upright."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)


class Turn(NamedTuple):
    """Its steps, in order."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    def size(self, size: tuple[int, int]) -> tuple[int, int]:
        """(H, W) on the other side of the turn."""
        return (size[1], size[0]) if self.transpose else (size[0], size[1])

    def picture(self, pixels: NDArray[T]) -> NDArray[T]:
        pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
        return np.ascontiguousarray(pixels[:: -1 if self.flip else 1, :: -1 if self.mirror else 1])

    def points(self, xy: NDArray[np.float32], stored: tuple[int, int], *, pixels: bool) -> NDArray[np.float32]:
        """`pixels` says that the points name pixels, and not the corners between them."""
        xy, ends = xy[:, ::-1] if self.transpose else xy, np.array(self.size(stored)[::-1])
        return np.where([self.mirror, self.flip], ends - pixels - xy, xy).astype(np.float32)


EXIF_TURNS = {
    2: Turn(mirror=True),
    3: Turn(mirror=True, flip=True),
    4: Turn(flip=True),
    5: Turn(transpose=True),
    6: Turn(transpose=True, mirror=True),
    7: Turn(transpose=True, mirror=True, flip=True),
    8: Turn(transpose=True, flip=True),
}
