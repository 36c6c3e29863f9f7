"""Which fruit is which: giving each frame's detections the ids of the fruit seen before."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

import cv2
import numpy as np

from vos.core.errors import VosError
from vos.core.types import Mask
from vos.io.masks import MAX_ID
from vos.io.regions import Region, measure_regions
from vos.nn.motion import Motion

CLAIM = 0.15
"""A detection belongs to a tracked fruit that covers this share of it."""
SHARE = 0.5
"""Another fruit keeps its own part of a detection if that is at least this share of its own area."""
RETURN = 0.35
"""A hidden fruit is expected back within this many fruit widths of its place."""
LEAST_AREA = 0.02
"""Of a new fruit, in squared fruit widths."""
PATIENCE = 60
"""Frames that a fruit may stay hidden. One that has hardly been seen is given up sooner."""


@dataclass
class _Fruit:
    x: float
    y: float
    seen: int = 0
    missing: int = 0


class Identities:
    def __init__(self, fruit_size: float, first_id: int = 1) -> None:
        self._size, self._next = fruit_size, first_id
        self._fruit: dict[int, _Fruit] = {}

    def move(self, back: Motion) -> None:
        """Carry every fruit's place to a new frame, by the motion from that frame to the one before."""
        places = np.array([(fruit.x, fruit.y) for fruit in self._fruit.values()]).reshape(-1, 2)
        shifts = zip(back.at(places), back.around(np.tile(places, 2)), strict=True)
        for fruit, place, (own, around) in zip(self._fruit.values(), places, shifts, strict=True):
            fruit.x, fruit.y = (place - (around if fruit.missing else own)).tolist()

    def assign(self, detections: Mask, tracked: Mask) -> Mask:
        """The detections' pixels with lasting ids. `tracked` is where propagation puts the known fruit."""
        mask = np.zeros(detections.shape, np.uint16)
        areas = {region.id: region.area for region in measure_regions(tracked)}
        unclaimed = []
        for region in sorted(measure_regions(detections), key=lambda region: -region.area):
            window = _window(region)
            inside = detections[window] == region.id
            ids, overlaps = np.unique(tracked[window][inside & (tracked[window] > 0)], return_counts=True)
            if overlaps.sum() < CLAIM * region.area:
                unclaimed.append((region, inside))
                continue
            owners = ids[(overlaps == overlaps.max()) | (overlaps >= SHARE * np.array([areas[key] for key in ids]))]
            mask[window][inside] = owners[0] if len(owners) == 1 else _nearest(tracked[window], owners)[inside]
        hidden = self._fruit.keys() - {region.id for region in measure_regions(mask)}
        for region, inside in unclaimed:
            mask[_window(region)][inside] = found = self._identify(region, hidden)
            hidden.discard(found)
        return mask

    def note(self, mask: Mask) -> list[int]:
        """Record a frame's final mask. Returns the ids that are now given up."""
        for fruit in self._fruit.values():
            fruit.missing += 1
        for region in measure_regions(mask):
            seen = self._fruit[region.id].seen if region.id in self._fruit else 0
            self._fruit[region.id] = _Fruit(region.x, region.y, seen + 1)
            self._next = max(self._next, region.id + 1)
        lost = [key for key, fruit in self._fruit.items() if fruit.missing > min(PATIENCE, 10 * fruit.seen)]
        self.forget(lost)
        return lost

    def forget(self, ids: Iterable[int]) -> None:
        for key in ids:
            self._fruit.pop(key, None)

    def state_dict(self) -> dict[str, Any]:
        return {"next": self._next, "fruit": {key: astuple(fruit) for key, fruit in self._fruit.items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._next, self._fruit = state["next"], {key: _Fruit(*fruit) for key, fruit in state["fruit"].items()}

    def _identify(self, region: Region, hidden: set[int]) -> int:
        """A hidden fruit's id, a new id, or 0 for a speck."""
        gaps = [(math.hypot(self._fruit[key].x - region.x, self._fruit[key].y - region.y), key) for key in hidden]
        if gaps and min(gaps)[0] < RETURN * self._size:
            return min(gaps)[1]
        if region.area < LEAST_AREA * self._size**2:
            return 0
        if self._next > MAX_ID:
            raise VosError(f"the video needs more than {MAX_ID:,} ids", "Cut it into parts, such as one a row.")
        self._next += 1
        return self._next - 1


def _window(region: Region) -> tuple[slice, slice]:
    return slice(region.top, region.top + region.height), slice(region.left, region.left + region.width)


def _nearest(tracked: Mask, owners: Mask) -> Mask:
    distances = [cv2.distanceTransform((tracked != key).view(np.uint8), cv2.DIST_L2, 3) for key in owners]
    return np.asarray(owners[np.argmin(distances, axis=0)])
