"""Labels from tools that ignore EXIF rotation, and so show a phone's upright photo on its side."""

from pathlib import Path

import numpy as np
from PIL import ExifTags

from vos.core.types import Mask
from vos.io.images import open_image
from vos.io.labels.base import Points, Size

# For each sideways EXIF orientation: after swapping the axes, whether to flip x and whether to flip y.
_FLIPS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
Turn = tuple[bool, bool]


def turn_needed(image: Path | None, drawn_on: Size | None) -> Turn | None:
    """How to turn labels drawn at this size, if it is the photo's stored size and not its upright one."""
    if image is None or drawn_on is None or drawn_on[0] == drawn_on[1]:
        return None
    with open_image(image) as photo:
        if photo.format == "TIFF" or photo.size[::-1] != drawn_on:  # Every tool shows a TIFF upright.
            return None
        return _FLIPS.get(photo.getexif().get(ExifTags.Base.Orientation, 1))


def turn_mask(mask: Mask, turn: Turn) -> Mask:
    return np.ascontiguousarray(mask.T[:: -1 if turn[1] else 1, :: -1 if turn[0] else 1])


def turn_points(xy: Points, turn: Turn, drawn_on: Size, *, pixels: bool) -> Points:
    """`pixels` says that the points name pixels, and not the corners between them."""
    swapped = xy[:, ::-1]
    return np.where(turn, np.array(drawn_on) - pixels - swapped, swapped).astype(np.float32)
