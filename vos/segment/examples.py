"""Labelled pictures at the scale that the network works at. Training sees labels only through this file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vos.core.errors import VosError
from vos.core.types import Frame, Mask
from vos.io.dataset import LabelledImage
from vos.io.labels.base import Points
from vos.segment.appearance import REACH, Appearance, colour_profiles, nearest_point, pixels_at, width_from_profiles
from vos.segment.model import rescale
from vos.vision.regions import measure_regions

WORKING_SIZES = 12, 48
"""Pictures are scaled until a typical fruit's width is in this range, so that a crop holds several."""
SURVEYED_FRUIT, SURVEYED_PICTURES = 600, 100


@dataclass(frozen=True)
class Example:
    frame: Frame
    ids: Mask
    """The labelled outlines, or the regions grown from the points."""
    points: Points
    """One for each fruit."""
    background: Points


class Examples:
    """Reads pictures as examples. With `from_points`, it asks the labels for nothing but their points."""

    def __init__(
        self, training: Sequence[LabelledImage], *, from_points: bool, fruit_size: float | None, seed: int
    ) -> None:
        self.from_points, self.seed = from_points, seed
        rng = np.random.default_rng(seed)
        survey = list(_with_fruit([training[i] for i in rng.permutation(len(training))]))
        if not survey:
            remedy = "Check --classes, or run `vos check` on the data."
            raise VosError("no training picture has a labelled fruit", remedy, path=training[0].labels.source)
        self.fruit_size = fruit_size or round(self._measure(survey), 1)
        self.working_size = float(np.clip(self.fruit_size, *WORKING_SIZES))
        self.scale = self.working_size / self.fruit_size
        if from_points:
            self.appearance = Appearance((self._scaled(image)[:2] for image in survey), self.working_size, rng)

    def read(self, image: LabelledImage) -> Example:
        if self.from_points:
            frame, points, background = self._scaled(image)
            ids = self.appearance.regions(frame, points, background)
            return Example(frame, ids, points, background if len(background) else self._background(frame, points))
        frame = rescale(image.read(), self.scale)
        ids = image.labels.mask(image.size, instances=True).astype(np.uint16)
        ids = cv2.resize(ids, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        points = np.array([(region.x, region.y) for region in measure_regions(ids)], np.float32).reshape(-1, 2)
        return Example(frame, ids, points, points[:0])

    def _measure(self, survey: Sequence[LabelledImage]) -> float:
        if self.from_points:
            profiles = [colour_profiles(image.read(), image.labels.points(image.size)) for image in survey]
            return width_from_profiles(np.concatenate(profiles))
        masks = (image.labels.mask(image.size, instances=True) for image in survey)
        areas = [region.area for mask in masks for region in measure_regions(mask)]
        return 2 * float(np.sqrt(np.median(areas or 1) / np.pi))

    def _scaled(self, image: LabelledImage) -> tuple[Frame, Points, Points]:
        fruit, background = image.labels.points(image.size), image.labels.background_points
        fruit, background = (((points + 0.5) * self.scale - 0.5).astype(np.float32) for points in (fruit, background))
        return rescale(image.read(), self.scale), fruit, background

    def _background(self, frame: Frame, points: Points) -> Points:
        """Random points out of every fruit's reach."""
        size = frame.shape[:2]
        count = round(size[0] * size[1] / (1.5 * self.working_size) ** 2) + 1
        drawn = np.random.default_rng([self.seed, len(points)]).uniform(0, size[::-1], (count, 2)).astype(np.float32)
        return drawn[nearest_point(points, size)[0][pixels_at(drawn, size)] >= REACH * self.working_size]


def count_fruit(image: LabelledImage) -> int:
    return len(image.labels.points(image.size))


def _with_fruit(images: Sequence[LabelledImage]) -> Iterator[LabelledImage]:
    """Enough pictures with fruit to measure it by, and at least five if there are that many."""
    fruit = pictures = 0
    for image in images:
        if count := count_fruit(image):
            yield image
            fruit, pictures = fruit + count, pictures + 1
        if pictures >= SURVEYED_PICTURES or (fruit >= SURVEYED_FRUIT and pictures >= 5):
            return
