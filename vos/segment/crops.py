"""Training batches: random crops, with targets on the network's output cells."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from vos.core.settings.segment import TrainSettings
from vos.core.types import Frame, Mask
from vos.io.dataset import LabelledImage
from vos.io.labels.base import Points
from vos.segment.augment import blur, paste_leaves, vary_exposure
from vos.segment.examples import Example, Examples
from vos.segment.network import CELL, OFFSET_UNIT
from vos.training import Batch
from vos.vision.regions import measure_regions

CACHED_PIXELS = 200_000_000
"""About 1 GB."""
ON_FRUIT, WITH_LEAVES, BLURRED = 0.55, 0.3, 0.3
Targets = dict[str, NDArray[np.generic]]


class Crops:
    """A batch for (seed, step, rank). Pictures beyond the memory budget pass through a window that slides with steps.

    A batch holds `image` (B, H, W, 3) bytes and, on (B, h, w) cells: `fruit`, the share that is fruit; `ids`;
    `points`, 1 at fruit points and -1 at background points; `centres`; and `offsets` (B, 2, h, w).
    """

    def __init__(self, images: Sequence[LabelledImage], examples: Examples, settings: TrainSettings) -> None:
        self.settings, self.size = settings, examples.working_size
        order = np.random.default_rng(settings.seed).permutation(len(images)).tolist()
        self.count = len(images)
        pixels = np.mean([np.prod(images[i].size) for i in order[:50]]) * examples.scale**2
        self.window = int(np.clip(CACHED_PIXELS / pixels, 1, self.count))
        # A quarter more than the window, or pictures that have left it would push out some that are still in it.
        self.read = lru_cache(self.window * 5 // 4)(lambda position: examples.read(images[order[position]]))

    def __call__(self, seed: int, step: int, rank: int) -> Batch:
        rng = np.random.default_rng([seed, step, rank])
        crops = [self._crop(rng, step + rank * self.window) for _ in range(self.settings.batch_size)]
        return {name: torch.from_numpy(np.stack([crop[name] for crop in crops])) for name in crops[0]}

    def _crop(self, rng: np.random.Generator, first: int) -> Targets:
        on_fruit = rng.random() < ON_FRUIT
        for position in (first + rng.integers(self.window, size=3)) % self.count:
            example = self.read(int(position))
            if len(example.points) or not on_fruit:
                break
        warp = self._view(rng, example, on_fruit=on_fruit)
        frame, ids = self._cut(example, warp)
        side = self.settings.crop
        points = np.zeros((side // CELL, side // CELL), np.int8)
        points[_cells(example.background, warp, side)] = -1
        points[_cells(example.points, warp, side)] = 1
        if self.settings.augment:
            if rng.random() < WITH_LEAVES:
                foliage, its_ids = self._cut(example, self._view(rng, example, on_fruit=True))
                usable = 1 - cv2.dilate((its_ids > 0).view(np.uint8), np.ones((7, 7), np.uint8))
                points[paste_leaves(rng, frame, ids, foliage, usable, self.size)[::CELL, ::CELL] > 0] = 0
            frame = vary_exposure(rng, frame)
            if rng.random() < BLURRED:
                frame = blur(rng, frame, self.size)
        return {"image": frame, "points": points} | cell_targets(ids, self.size)

    def _view(self, rng: np.random.Generator, example: Example, *, on_fruit: bool) -> NDArray[np.float64]:
        """The (2, 3) map from the picture to a crop."""
        side, extent = self.settings.crop, np.array(example.ids.shape[::-1])
        zoom, angle = float(np.exp(rng.uniform(-0.35, 0.35))), rng.uniform(-15, 15) + 90 * int(rng.integers(4))
        if not self.settings.augment:
            zoom, angle = 1, 180.0 * int(rng.integers(2))
        middle = rng.uniform(0, extent)
        if on_fruit and len(example.points):
            middle = rng.choice(example.points) + rng.uniform(-0.4, 0.4, 2) * side / zoom
        margin = np.minimum(side / zoom, extent) / 2
        linear = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * (rng.choice([-1, 1]), 1)
        return np.c_[linear, (side - 1) / 2 - linear @ (middle.clip(margin, extent - margin) - 0.5)]

    def _cut(self, example: Example, warp: NDArray[np.float64]) -> tuple[Frame, Mask]:
        size = (self.settings.crop,) * 2
        ids = cv2.warpAffine(example.ids, warp, size, flags=cv2.INTER_NEAREST)
        return cv2.warpAffine(example.frame, warp, size, borderValue=(110, 110, 110)), ids


def cell_targets(ids: Mask, fruit_size: float) -> Targets:
    """What the network should give for a square mask of ids."""
    side = len(ids) // CELL
    coarse, axis = ids[::CELL, ::CELL], np.arange(side, dtype=np.float32)
    centres, offsets = np.zeros((side, side), np.float32), np.zeros((2, side, side), np.float32)
    # One spread for all, so that a small fruit weighs as much in the loss as a large one.
    spread = max(fruit_size / 8, 3) / CELL
    for region in measure_regions(ids):
        dx, dy = (region.x + 0.5) / CELL - 0.5 - axis, (region.y + 0.5) / CELL - 0.5 - axis
        rows, columns = np.nonzero(coarse == region.id)
        offsets[:, rows, columns] = dx[columns] / OFFSET_UNIT, dy[rows] / OFFSET_UNIT
        if region.area > (fruit_size / 6) ** 2:
            peak = np.outer(np.exp(-0.5 * (dy / spread) ** 2), np.exp(-0.5 * (dx / spread) ** 2))
            np.maximum(centres, peak, out=centres)
    centres[centres < 1e-4] = 0  # Denormal numbers slow a CPU down.
    fruit = cv2.resize((ids > 0).astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    return {"fruit": fruit, "ids": coarse.astype(np.int32), "centres": centres, "offsets": offsets}


def _cells(points: Points, warp: NDArray[np.float64], side: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows and columns of the cells that hold those points that fall in the crop."""
    moved = points @ warp[:, :2].T + warp[:, 2] + 0.5
    x, y = (moved[((moved >= 0) & (moved < side)).all(axis=1)] // CELL).astype(np.int64).T
    return y, x
