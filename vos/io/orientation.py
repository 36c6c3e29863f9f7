"""The transform from a stored picture to the upright one, as EXIF or a video's display matrix gives it."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)


class Orientation(NamedTuple):
    """Transpose, then mirror left to right, then flip top to bottom."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    def size(self, size: tuple[int, int]) -> tuple[int, int]:
        """The upright (H, W) from the stored one, or the reverse."""
        return (size[1], size[0]) if self.transpose else (size[0], size[1])

    def picture(self, pixels: NDArray[T]) -> NDArray[T]:
        pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
        return np.ascontiguousarray(pixels[:: -1 if self.flip else 1, :: -1 if self.mirror else 1])

    def points(self, xy: NDArray[np.float32], stored: tuple[int, int], *, pixels: bool) -> NDArray[np.float32]:
        """Transform (N, 2) x, y. With `pixels` they are pixel indices; otherwise positions on pixel edges."""
        xy, ends = xy[:, ::-1] if self.transpose else xy, np.array(self.size(stored)[::-1])
        return np.where([self.mirror, self.flip], ends - pixels - xy, xy).astype(np.float32)


EXIF_ORIENTATIONS = {
    2: Orientation(mirror=True),
    3: Orientation(mirror=True, flip=True),
    4: Orientation(flip=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, mirror=True),
    7: Orientation(transpose=True, mirror=True, flip=True),
    8: Orientation(transpose=True, flip=True),
}
