"""What every label format is read into."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.io.turn import Turn

Size = tuple[int, int]
"""(H, W)."""
Points = NDArray[np.float32]
"""(N, 2) x, y in pixels."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageLabels(ABC):
    """The labels of one photo or frame. Nothing is drawn or decoded until it is asked for."""

    name: str
    """The picture's file name, without folder or suffix."""
    source: Path
    """The label file."""
    format: str
    image: Path | None = None
    """The picture, if it was found near the label file."""
    folders: tuple[str, ...] = ()
    """The folders in which the label file says that the picture lies."""
    frame: int | None = None
    """The position in a video, where the format states it."""
    turn: Turn = field(default_factory=Turn)
    """What brings them onto the upright picture, if their tool ignored its EXIF orientation."""

    @abstractmethod
    def mask(self, size: Size, *, instances: bool = False) -> Mask:
        """Object ids for a picture of this size. `instances` splits a two-valued mask file into blobs."""

    @abstractmethod
    def points(self, size: Size) -> Points:
        """One point inside each object."""

    @property
    def path(self) -> Path | None:
        """The mask file, if the labels are one."""
        return None

    @property
    def background_points(self) -> Points:
        """Points labelled as showing no object."""
        return np.empty((0, 2), np.float32)

    @property
    def boxes(self) -> NDArray[np.float32]:
        """(N, 4) left, top, right, bottom of the objects that were labelled with only a box."""
        return np.empty((0, 4), np.float32)

    @property
    def has_outlines(self) -> bool:
        """False if any object is only a point or a box, which `mask` can but approximate."""
        return True

    @property
    @abstractmethod
    def has_ids(self) -> bool:
        """False where ids mean nothing across frames."""


def inner_point(pixels: NDArray[np.bool_]) -> Points:
    """The (x, y) deepest inside a region. The centroid of a fruit cut by a leaf may lie on the leaf."""
    from scipy.ndimage import distance_transform_edt

    depth = distance_transform_edt(np.pad(pixels, 1))[1:-1, 1:-1]
    deepest = np.argwhere(depth == depth.max())
    nearest = np.square(deepest - deepest.mean(0)).sum(1).argmin()
    return deepest[nearest, ::-1].astype(np.float32)
