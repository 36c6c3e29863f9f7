"""Where each object is expected, also while it is hidden or out of the picture."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vos.core.types import Mask
from vos.io.regions import Region
from vos.nn.motion import Motion

Box = tuple[float, float, float, float]

REACH = 0.4
"""How far outside its expected box an object may turn up, in its own size."""
LEAST_REACH = 4
"""The same in cells, for small objects."""
PATIENCE = 8
"""The search for a hidden object widens for this many frames."""
SPEED = 1.0


@dataclass(frozen=True)
class Track:
    box: Box
    """Left, top, right, bottom, in pixels."""
    size: float
    """Its usual width. It shrinks slowly, since a leaf in front does not make a fruit smaller."""
    since: int
    """The frame of its latest given mask. What was remembered before then says nothing about it."""
    missing: int = 0
    speed: float = 0.0
    """Pixels a frame, relative to its surroundings."""

    @classmethod
    def start(cls, region: Region, frame: int) -> "Track":
        return cls(_box(region), math.sqrt(region.width * region.height), frame)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @property
    def drift(self) -> float:
        """How far its own motion may have taken it from the expected place."""
        return SPEED * self.speed * min(self.missing + 1, 2 * PATIENCE)

    def reach(self, cell: float) -> float:
        return max(REACH * self.size, LEAST_REACH * cell) * (1 + 2 * min(self.missing / PATIENCE, 1)) + self.drift

    def moved(self, motion: Motion, mask: Mask, object_id: int) -> "Track":
        """Carry the box along with the object's pixels in the earlier frame's `mask`, or with its surroundings."""
        box, speed = np.array(self.box), self.speed
        shift = around = motion.around(box)
        if not self.missing:
            left, top, right, bottom = box.astype(int)
            step = max(1, int(self.size / 16))
            own = np.argwhere(mask[top:bottom:step, left:right:step] == object_id)[:, ::-1] * step + (left, top)
            if len(own):
                shift = motion.of_points(own.astype(float))
                speed = 0.7 * speed + 0.3 * math.dist(shift, around)
        return replace(self, box=tuple((box + np.tile(shift, 2)).tolist()), speed=speed)

    def seen(self, region: Region | None) -> "Track":
        if region is None:
            return replace(self, missing=self.missing + 1)
        size = max(math.sqrt(region.width * region.height), 0.97 * self.size)
        return replace(self, box=_box(region), size=size, missing=0)


def _box(region: Region) -> Box:
    return region.left, region.top, region.left + region.width, region.top + region.height
