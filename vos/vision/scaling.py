"""Making pictures smaller, quickly and without aliasing."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def shrink(picture: NDArray[Any], size: Sequence[int]) -> NDArray[Any]:
    """To `size`, which is (W, H). OpenCV averages areas several times quicker when it only has to halve."""
    how = cv2.INTER_AREA
    while all(side % 2 == 0 and side >= 2 * wanted for side, wanted in zip(picture.shape[1::-1], size, strict=True)):
        picture, how = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), cv2.INTER_LINEAR
    return np.asarray(
        cv2.resize(picture, size, interpolation=how if picture.shape[1] < 1.4 * size[0] else cv2.INTER_AREA)
    )
