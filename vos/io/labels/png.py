"""Labels that are a mask file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vos.core.types import Mask
from vos.io.labels.base import ImageLabels, Points, Size, inner_point
from vos.io.labels.turned import turn_mask, turn_needed
from vos.io.masks import check_size, is_binary, read_mask


@dataclass(frozen=True, kw_only=True, eq=False)
class MaskLabels(ImageLabels):
    format: str = "PNG masks"
    merged: bool = False
    """Whether all that is labelled is one object, as in DAVIS 2016."""

    @property
    def path(self) -> Path:
        return self.source

    @property
    def has_ids(self) -> bool:
        return self.merged or not is_binary(self.source)

    def mask(self, size: Size, *, instances: bool = False) -> Mask:
        mask = read_mask(self.source, instances=instances)
        if mask.shape == size[::-1] and (turn := turn_needed(self.image, size[::-1])):
            mask = turn_mask(mask, turn)
        check_size(mask, size, self.source)
        return (mask > 0).astype(np.uint8) if self.merged and not instances else mask

    def points(self, size: Size) -> Points:
        from scipy.ndimage import find_objects

        mask = self.mask(size, instances=True)
        found = [
            inner_point(mask[box] == object_id) + np.array([box[1].start, box[0].start])
            for object_id, box in enumerate(find_objects(mask), 1)
            if box is not None
        ]
        return np.array(found, np.float32).reshape(-1, 2)
