"""Labels that are a mask file."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vos.core.types import Mask
from vos.io.labels.base import ImageLabels, Points, Size, inner_point
from vos.io.masks import check_size, decode_mask, is_binary
from vos.io.masks.ids import Decoded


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

    def decode(self) -> Decoded:
        """All that the file says, upright."""
        decoded = decode_mask(self.source)
        void = None if decoded.void is None else self.turn.picture(decoded.void)
        return replace(decoded, ids=self.turn.picture(decoded.ids), void=void)

    def mask(self, size: Size, *, instances: bool = False) -> Mask:
        decoded = self.decode()
        check_size(decoded.ids, size, self.source)
        if instances:
            return decoded.instances()
        return (decoded.ids > 0).astype(np.uint8) if self.merged else decoded.ids

    def points(self, size: Size) -> Points:
        from scipy.ndimage import find_objects

        mask = self.mask(size, instances=True)
        found = [
            inner_point(mask[box] == object_id) + np.array([box[1].start, box[0].start])
            for object_id, box in enumerate(find_objects(mask), 1)
            if box is not None
        ]
        return np.array(found, np.float32).reshape(-1, 2)
