"""`ImageLabels`: the interface that every label format is read into."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes, Mask, Points, Size
from vos.io.labels.names import original
from vos.io.labels.shapes import Shape
from vos.io.masks.ids import Decoded
from vos.io.orientation import Orientation
from vos.vision.regions import boxes_of, measure_regions


class ObjectBoxes(NamedTuple):
    """A picture's K objects, by rising id."""

    ids: list[int]
    boxes: Boxes
    """(K, 4) left, top, right and bottom. The first pixel spans 0 to 1, and a drawn box may reach past the picture."""
    classes: list[str]
    """Empty if no object has a class."""
    scores: NDArray[np.float64]
    """(K,), 1 where the file has none."""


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
    shapes: tuple[Shape, ...] = ()
    """Empty for a mask file."""
    classes: tuple[str, ...] = ()
    """The names that the file declares, used or not."""
    reviewed: bool = False
    """Whether a person is known to have looked at the picture, so that an empty entry means no fruit."""
    orientation: Orientation = field(default_factory=Orientation)
    """Maps the labels onto the upright picture, if their tool ignored its EXIF orientation."""

    @abstractmethod
    def mask(self, size: Size, *, instances: bool = False) -> Mask:
        """Object ids for a picture of this size. `instances` splits a mask file of classes into blobs."""

    @abstractmethod
    def points(self, size: Size) -> Points:
        """One point inside each object."""

    @abstractmethod
    def decode(self, size: Size) -> Decoded:
        """The mask, with its void pixels."""

    def object_boxes(self, size: Size, *, instances: bool = False) -> ObjectBoxes:
        """Every object's id, box, class and score, whether it was outlined or not."""
        regions = measure_regions(self.mask(size, instances=instances))
        boxes = boxes_of(regions)
        return ObjectBoxes([region.id for region in regions], boxes, [], np.ones(len(regions)))

    @property
    def path(self) -> Path | None:
        """The mask file, if the labels are one."""
        return None

    @property
    def background_points(self) -> Points:
        """Points labelled as showing no object."""
        return np.empty((0, 2), np.float32)

    @property
    def is_blank(self) -> bool:
        """Whether it is empty, and its tool would have written it even if nobody had looked."""
        return not (self.shapes or self.reviewed)

    @property
    def export(self) -> tuple[str, Path]:
        """Identifies the export: the format and the label file, or its folder if each picture has its own file."""
        has_own_file = (
            self.path or self.format in ("YOLO", "Pascal VOC") or original(self.source.stem) == original(self.name)
        )
        return self.format, self.source.parent if has_own_file else self.source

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
