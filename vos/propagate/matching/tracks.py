"""Where each object is expected, also while it is hidden or out of the picture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from vos.core.types import Mask
from vos.vision.motion import Motion
from vos.vision.regions import Region

Box = tuple[float, float, float, float]

REACH = 0.4
"""How far outside its expected box an object may turn up, in its own size."""
LEAST_REACH = 4
"""The same in cells, for small objects."""
PATIENCE = 8
"""The search for a hidden object widens for this many frames."""
_LATTICE = (np.indices((12, 12)).reshape(2, -1).T + 0.5) / 12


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
        return self.speed * min(self.missing + 1, 2 * PATIENCE)

    def reach(self, cell: float) -> float:
        return max(REACH * self.size, LEAST_REACH * cell) * (1 + 2 * min(self.missing / PATIENCE, 1)) + self.drift

    def seen(self, region: Region | None) -> "Track":
        if region is None:
            return replace(self, missing=self.missing + 1)
        size = max(math.sqrt(region.width * region.height), 0.97 * self.size)
        return replace(self, box=_box(region), size=size, missing=0)


def advance(tracks: Mapping[int, Track], motion: Motion, mask: Mask) -> dict[int, Track]:
    """Carry each box along with its object's pixels in the earlier frame's `mask`, or with its surroundings."""
    boxes = np.array([track.box for track in tracks.values()], float)
    points = boxes[:, None, :2] + _LATTICE * (boxes[:, None, 2:] - boxes[:, None, :2])  # (K, P, 2)
    x, y = np.moveaxis(points.clip(0, np.array(mask.shape[::-1]) - 1).astype(int), -1, 0)
    own = mask[y, x] == np.array(list(tracks))[:, None]
    counts, around = own.sum(1), motion.around(boxes)
    ranked = np.sort(np.where(own[..., None], motion.at(points), np.inf), axis=1)
    shifts = np.where(counts[:, None] > 0, ranked[np.arange(len(boxes)), counts // 2], around)  # each one's median
    moved, speeds = (boxes + np.tile(shifts, 2)).tolist(), np.linalg.norm(shifts - around, axis=1).tolist()
    return {
        key: replace(track, box=tuple(box), speed=0.7 * track.speed + 0.3 * speed if count else track.speed)
        for (key, track), box, speed, count in zip(tracks.items(), moved, speeds, counts, strict=True)
    }


def _box(region: Region) -> Box:
    return region.left, region.top, region.left + region.width, region.top + region.height
