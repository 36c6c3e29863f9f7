"""Training batches: random crops, with targets on the network's output cells."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from vos.core.settings.segment import TrainSettings
from vos.core.types import Frame, Mask, Points
from vos.segment.augment import blur, compress, paste_fruit, paste_leaves, vary_exposure
from vos.segment.autoscale import LARGEST, SMALLEST
from vos.segment.network import CELL
from vos.segment.samples import Sample
from vos.segment.targets import UNKNOWN, Targets, cell_targets
from vos.training import Batch

CACHED_PIXELS = 200_000_000
"""About 1 GB."""
ON_FRUIT, WITH_FRUIT, WITH_LEAVES, BLURRED, COMPRESSED = 0.7, 0.4, 0.35, 0.2, 0.08
"""The probabilities of centring a crop near a fruit, and of each augmentation."""
ZOOM_SPREAD, FAR_ZOOMED, MOST_ZOOM = 0.22, 0.12, 3.2
"""Most crops are near the picture's scale. A few are far from it, to train the size output for the scale search."""


class Crops:
    """Makes the batch for (seed, step, rank), from a cached window of the pictures that slides with the step.

    A batch holds `image` (B, H, W, 3) bytes, all of `cell_targets`, and on (B, h, w) cells: `points`, 1 at fruit
    points and -1 at background points; and `classes`, -1 where there is none.
    """

    def __init__(self, samples: Sequence[Sample], fruit_size: float, settings: TrainSettings) -> None:
        self.settings, self.size, self.count = settings, fruit_size, len(samples)
        order = np.random.default_rng(settings.seed).permutation(self.count).tolist()
        pixels = np.mean([samples[i].ids.size for i in order[:3]])
        self.window = int(np.clip(CACHED_PIXELS / pixels, 1, self.count))
        # A quarter more than the window, or pictures that have left it would push out some that are still in it.
        self.read = lru_cache(self.window * 5 // 4)(lambda position: samples[order[position]])

    def __call__(self, seed: int, step: int, rank: int) -> Batch:
        rng = np.random.default_rng([seed, step, rank])
        crops = [self._crop(rng, step + rank * self.window) for _ in range(self.settings.batch_size)]
        return {name: torch.from_numpy(np.stack([crop[name] for crop in crops])) for name in crops[0]}

    def _crop(self, rng: np.random.Generator, first: int) -> Targets:
        on_fruit = rng.random() < ON_FRUIT
        sample = self._choose(rng, first, with_fruit=on_fruit)
        warp = self._random_warp(rng, sample, on_fruit=on_fruit)
        side = self.settings.crop
        frame, ids = _warp(sample, warp, side)
        points, classes = np.zeros((side // CELL, side // CELL), np.int8), sample.classes
        points[_cells(sample.background, warp, side)] = -1
        points[_cells(sample.points, warp, side)] = 1
        if self.settings.augment:
            for _ in range(rng.integers(1, 4) if rng.random() < WITH_FRUIT else 0):
                donor = self._choose(rng, first, with_fruit=True)
                classes = np.append(classes, self._add_fruit(rng, frame, ids, points, donor, len(classes)))
            if rng.random() < WITH_LEAVES:
                # Leaves in front are nearer, so their texture is coarser.
                nearer = self._random_warp(rng, sample, on_fruit=False) * rng.uniform(1, 3)
                foliage, its_ids = _warp(sample, nearer, side)
                usable = 1 - cv2.dilate((its_ids > 0).view(np.uint8), np.ones((7, 7), np.uint8))
                points[paste_leaves(rng, frame, ids, foliage, usable, self.size)[::CELL, ::CELL] > 0] = 0
            frame = vary_exposure(rng, frame)
            if rng.random() < BLURRED:
                frame = blur(rng, frame, self.size)
            if rng.random() < COMPRESSED:
                frame = compress(rng, frame)
        targets = cell_targets(ids, self.size)
        return targets | {"image": frame, "points": points, "classes": classes[targets["ids"].astype(np.intp)]}

    def _choose(self, rng: np.random.Generator, first: int, *, with_fruit: bool) -> Sample:
        """A random picture; `with_fruit`, weighted by its count, so that every fruit is drawn about as often."""
        positions = (first + rng.integers(self.window, size=4 if with_fruit else 1)) % self.count
        samples = [self.read(int(position)) for position in positions]
        fruit = np.array([len(sample.points) for sample in samples]) + 1e-6
        return samples[rng.choice(len(samples), p=fruit / fruit.sum())]

    def _add_fruit(
        self, rng: np.random.Generator, frame: Frame, ids: Mask, points: Mask, donor: Sample, number: int
    ) -> int:
        """Paste one of the donor's fruit as `number`, unless it is too large for a crop. Returns its class."""
        if not len(donor.points) or number >= UNKNOWN:
            return -1
        side, linear = len(ids), self._random_linear(rng, donor)
        fruit, its_ids = _warp(donor, np.c_[linear, side // 2 - linear @ rng.choice(donor.points)], side)
        own = its_ids[side // 2, side // 2]
        outline = (its_ids == own).view(np.uint8)
        if own in (0, UNKNOWN) or outline[[0, -1]].any() or outline[:, [0, -1]].any():
            return -1
        left, top = rng.integers(side, size=2) - side // 2
        paste_fruit(frame, ids, fruit, outline, (left, top), number)
        points[ids[::CELL, ::CELL] == number] = 0
        points[(top + side // 2) // CELL, (left + side // 2) // CELL] = 1
        return int(donor.classes[own])

    def _random_linear(self, rng: np.random.Generator, sample: Sample) -> NDArray[np.float64]:
        """A random (2, 2) zoom, rotation and mirroring."""
        is_far = rng.random() < FAR_ZOOMED
        zoom = MOST_ZOOM ** rng.uniform(-0.8, 1) if is_far else float(np.exp(rng.normal(0, ZOOM_SPREAD)))
        # Scale close-ups and far views towards the usual fruit size, as the scale search does in use.
        if not SMALLEST < (relative := (sample.width or self.size) / self.size) < LARGEST:
            zoom /= relative ** rng.uniform(0.4, 1)
        angle = rng.uniform(-15, 15) + 90 * int(rng.integers(4))
        if not self.settings.augment:
            zoom, angle = 1, 180.0 * int(rng.integers(2))
        return np.asarray(cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * (rng.choice([-1, 1]), 1))

    def _random_warp(self, rng: np.random.Generator, sample: Sample, *, on_fruit: bool) -> NDArray[np.float64]:
        """The (2, 3) map from the picture to a crop."""
        side, extent, linear = self.settings.crop, np.array(sample.ids.shape[::-1]), self._random_linear(rng, sample)
        span = side / np.hypot(*linear[0])
        middle = rng.uniform(0, extent)
        if len(places := sample.points if on_fruit else sample.hard_negatives):
            middle = rng.choice(places) + rng.uniform(-0.4, 0.4, 2) * span
        margin = np.minimum(span, extent) / 2
        return np.c_[linear, (side - 1) / 2 - linear @ (middle.clip(margin, extent - margin) - 0.5)]


def _warp(sample: Sample, warp: NDArray[np.float64], side: int) -> tuple[Frame, Mask]:
    ids = cv2.warpAffine(sample.ids, warp, (side, side), flags=cv2.INTER_NEAREST)
    return cv2.warpAffine(sample.frame, warp, (side, side), borderValue=(110, 110, 110)), ids


def _cells(points: Points, warp: NDArray[np.float64], side: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows and columns of the cells that hold those points that fall in the crop."""
    moved = points @ warp[:, :2].T + warp[:, 2] + 0.5
    x, y = (moved[((moved >= 0) & (moved < side)).all(axis=1)] // CELL).astype(np.int64).T
    return y, x
