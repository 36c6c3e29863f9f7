"""Which fruit is which: giving each frame's detections the ids of the fruit seen before."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from itertools import combinations
from typing import Any

import cv2
import numpy as np
import torch

from vos.core.errors import VosError
from vos.core.types import Mask
from vos.fuse.landmarks import Landmark, Scene
from vos.io.masks import MAX_ID
from vos.vision.motion import Motion
from vos.vision.regions import Region, measure_regions

Pair = tuple[int, int]

CLAIM = 0.15
"""A detection belongs to a tracked fruit that covers this share of it."""
SHARE = 0.5
"""Another fruit keeps its own part of a detection if that is at least this share of its own area."""
PIECE = 0.15
"""A smaller detection, in squared fruit widths, may be a second piece of a fruit."""
LEAST_AREA = 0.02
"""Of a new fruit, in the same unit."""
TWINS, APART, STRANGERS = 8, 2, 10
"""Two ids are one fruit at a kinship of TWINS. It rises by 1 a frame in one detection, and falls by APART in two."""
RETURN = 0.35
"""A hidden fruit is expected back within this many fruit widths of its place."""
ROAM = 3
"""Its surroundings are looked for this many away."""
FADING = 0.97
PATIENCE, EARNED = 60, 10
"""Frames that a fruit may stay hidden: at most, and for each one on which it was seen."""


@dataclass
class _Fruit:
    x: float
    y: float
    seen: int = 0
    missing: int = 0
    area: float = 0
    """When its landmark was taken. It fades, so that the landmark is renewed."""
    landmark: Landmark | None = None


class Identities:
    def __init__(self, fruit_size: float, first_id: int = 1) -> None:
        self._size, self._first, self._next = fruit_size, first_id, first_id
        self._kinship: dict[Pair, int] = {}
        self._fruit: dict[int, _Fruit] = {}

    def move(self, back: Motion) -> None:
        """Carry every fruit's place to a new frame, by the motion from that frame to the one before."""
        places = np.array([(fruit.x, fruit.y) for fruit in self._fruit.values()]).reshape(-1, 2)
        shifts = zip(back.at(places), back.around(np.tile(places, 2)), strict=True)
        for fruit, place, (own, around) in zip(self._fruit.values(), places, shifts, strict=True):
            fruit.x, fruit.y = (place - (around if fruit.missing else own)).tolist()

    def assign(self, detections: Mask, tracked: Mask, scene: Scene) -> tuple[Mask, dict[int, int]]:
        """The detections' pixels with lasting ids, and the ids that turned out to be another's second.

        `tracked` is where propagation puts the known fruit.
        """
        mask, twins = np.zeros(detections.shape, np.uint16), dict[int, int]()
        regions = sorted(measure_regions(detections), key=lambda region: -region.area)
        covers = {region.id: _cover(region, detections, tracked) for region in regions}
        by_overlap = sorted((area, key, found) for found, cover in covers.items() for key, area in cover.items())
        homes = {key: found for _, key, found in by_overlap}
        areas = {region.id: region.area for region in measure_regions(tracked)}
        unclaimed, together = [], set[Pair]()
        for region in regions:
            window, cover = _window(region), covers[region.id]
            inside, is_piece = detections[window] == region.id, region.area < PIECE * self._size**2
            # A fruit that has spread to its neighbour lets go of it. The user's objects are taken as they were given.
            rivals = [key for key in cover if homes[key] == region.id or is_piece or key < self._first]
            if sum(cover[key] for key in rivals) < CLAIM * region.area:
                unclaimed.append((region, inside))
                continue
            main = max(rivals, key=cover.__getitem__)
            owners = sorted(key for key in rivals if key == main or cover[key] >= SHARE * areas[key])
            together.update(combinations(owners, 2))
            mask[window][inside] = main if len(owners) == 1 else _nearest(tracked[window], np.array(owners))[inside]
        shown = {region.id for region in measure_regions(mask)}
        for region, inside in unclaimed:
            taken = shown if region.area >= PIECE * self._size**2 else set()
            found = self._recognise(detections, region, scene, taken) or self._identify(region, shown)
            mask[_window(region)][inside] = found
            shown.add(found)
        for older, younger in self._weigh(together, shown):
            if older not in twins and younger not in twins:
                mask[mask == younger] = twins[younger] = older
        return mask, twins

    def _weigh(self, together: set[Pair], shown: set[int]) -> list[Pair]:
        """The pairs of ids that have been one detection far more often than two."""
        for pair in together | self._kinship.keys():
            if shown.issuperset(pair):
                self._kinship[pair] = max(-STRANGERS, self._kinship.get(pair, 0) + (1 if pair in together else -APART))
        return sorted(pair for pair in together if self._kinship.get(pair, 0) >= TWINS and pair[1] >= self._first)

    def note(self, mask: Mask, scene: Scene) -> list[int]:
        """Record a frame's final mask. Returns the ids that are now given up."""
        for fruit in self._fruit.values():
            fruit.missing += 1
        for region in measure_regions(mask):
            fruit = self._fruit.setdefault(region.id, _Fruit(0, 0))
            fruit.x, fruit.y, fruit.seen, fruit.missing = region.x, region.y, fruit.seen + 1, 0
            fruit.area *= FADING
            if region.area > fruit.area:
                fruit.area, fruit.landmark = region.area, scene.landmark(mask, region)
            self._next = max(self._next, region.id + 1)
        lost = [key for key, fruit in self._fruit.items() if fruit.missing > min(PATIENCE, EARNED * fruit.seen)]
        self.forget(lost)
        return lost

    def forget(self, ids: Iterable[int]) -> None:
        for key in ids:
            self._fruit.pop(key, None)
        self._kinship = {pair: count for pair, count in self._kinship.items() if self._fruit.keys() >= set(pair)}

    def state_dict(self) -> dict[str, Any]:
        landmarks = {
            key: torch.tensor(np.array(fruit.landmark)) for key, fruit in self._fruit.items() if fruit.landmark
        }
        numbers = {key: astuple(replace(fruit, landmark=None)) for key, fruit in self._fruit.items()}
        return {"next": self._next, "fruit": numbers, "landmarks": landmarks, "kinship": dict(self._kinship)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._next, self._fruit = state["next"], {key: _Fruit(*fruit) for key, fruit in state["fruit"].items()}
        self._kinship = dict(state.get("kinship", {}))
        for key, maps in state.get("landmarks", {}).items():
            self._fruit[key].landmark = Landmark(*maps.numpy())

    def _recognise(self, detections: Mask, region: Region, scene: Scene, taken: set[int]) -> int:
        """The id of the fruit that was seen among these surroundings, or 0."""
        near = {
            key: fruit.landmark
            for key, fruit in self._fruit.items()
            if key not in taken
            and fruit.landmark
            and math.hypot(fruit.x - region.x, fruit.y - region.y) < ROAM * self._size
        }
        score, key = max(
            zip(scene.likeness(detections, region, list(near.values())), near, strict=True), default=(0, 0)
        )
        return key if score else 0

    def _identify(self, region: Region, shown: set[int]) -> int:
        """A hidden fruit's id, a new id, or 0 for a speck."""
        hidden = self._fruit.keys() - shown
        gaps = [(math.hypot(self._fruit[key].x - region.x, self._fruit[key].y - region.y), key) for key in hidden]
        if gaps and min(gaps)[0] < RETURN * self._size:
            return min(gaps)[1]
        if region.area < LEAST_AREA * self._size**2:
            return 0
        if self._next > MAX_ID:
            raise VosError(f"the video needs more than {MAX_ID:,} ids", "Cut it into parts, such as one a row.")
        self._next += 1
        return self._next - 1


def _cover(region: Region, detections: Mask, tracked: Mask) -> dict[int, int]:
    """How many of a detection's pixels each tracked fruit has."""
    window = _window(region)
    ids, counts = np.unique(
        tracked[window][(detections[window] == region.id) & (tracked[window] > 0)], return_counts=True
    )
    return dict(zip(ids.tolist(), counts.tolist(), strict=True))


def _window(region: Region) -> tuple[slice, slice]:
    return slice(region.top, region.top + region.height), slice(region.left, region.left + region.width)


def _nearest(tracked: Mask, owners: Mask) -> Mask:
    distances = [cv2.distanceTransform((tracked != key).view(np.uint8), cv2.DIST_L2, 3) for key in owners]
    return np.asarray(owners[np.argmin(distances, axis=0)])
