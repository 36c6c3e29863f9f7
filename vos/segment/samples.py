"""Training samples: labelled pictures at the scale that the network works at."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.errors import VosError
from vos.core.types import Frame, Mask, Points
from vos.io.dataset import LabelledImage
from vos.io.labels.names import fold
from vos.segment.appearance import REACH, Appearance, colour_profiles, nearest_point, pixels_at, width_from_profiles
from vos.segment.extents import class_names, extents, names_by_point
from vos.segment.model import rescale
from vos.segment.targets import UNKNOWN
from vos.vision.regions import measure_regions, median_width

WORKING_SIZES = 20, 48
"""Pictures are scaled until a typical fruit's width is in this range, so that a crop holds several."""
SURVEYED_FRUIT, SURVEYED_PICTURES = 600, 100


@dataclass(frozen=True)
class Sample:
    """One picture with its labels. Points are (N, 2) x, y."""

    frame: Frame
    ids: Mask
    """The labelled outlines, or the regions grown from the points."""
    points: Points
    """One for each fruit."""
    background: Points
    classes: NDArray[np.int64]
    """By id, from 0 to the highest: the position of its class, or -1."""
    hard_negatives: Points = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    """Places where a model found a fruit and there is none. Crops favour them."""

    @cached_property
    def width(self) -> float | None:
        """The median width of its fruit, in pixels."""
        areas = np.bincount(self.ids.ravel())[1:UNKNOWN]
        return median_width(areas[areas > 0]) if areas.any() else None


def centroids(ids: Mask) -> Points:
    return np.array([(r.x, r.y) for r in measure_regions(ids) if r.id != UNKNOWN], np.float32).reshape(-1, 2)


def working_size(fruit_size: float) -> float:
    return float(np.clip(fruit_size, *WORKING_SIZES))


class _LazySamples(Sequence[Sample]):
    def __init__(self, images: Sequence[LabelledImage], read: Callable[[LabelledImage], Sample]) -> None:
        self.images, self.read = images, read

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, position: Any) -> Any:
        return self.read(self.images[position])


class SampleReader:
    """Reads labelled pictures as samples. With `from_points`, it uses only the labels' points, and grows the masks."""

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
        self.working_size = working_size(self.fruit_size)
        self.scale = self.working_size / self.fruit_size
        named = (image for image in training if image.labels.shapes or image.labels.classes)
        names = {fold(name): name for image in named for name in class_names(image.labels, image.size).values()}
        self.classes = {key: names[key] for key in sorted(names)} if len(names) > 1 else {}
        """Class names by their case-folded form. Empty if there is only one class."""
        if from_points:
            self.appearance = Appearance((self._scaled(image)[:2] for image in survey), self.working_size, rng)

    def of(self, images: Sequence[LabelledImage]) -> Sequence[Sample]:
        """The samples, each read when it is asked for."""
        return _LazySamples(images, self.read)

    def read(self, image: LabelledImage) -> Sample:
        if self.from_points:
            frame, points, background = self._scaled(image)
            ids = self.appearance.regions(frame, points, background)
            background = background if len(background) else self._background(frame, points)
            return Sample(frame, ids, points, background, self._classes(names_by_point(image.labels, image.size), ids))
        frame = rescale(image.read(), self.scale)
        ids = cv2.resize(extents(image.labels, image.size), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        points = centroids(ids)
        return Sample(frame, ids, points, points[:0], self._classes(class_names(image.labels, image.size), ids))

    def _classes(self, names: dict[int, str], ids: Mask) -> NDArray[np.int64]:
        positions = {key: position for position, key in enumerate(self.classes)}
        return np.array([positions.get(fold(names.get(number, "")), -1) for number in range(int(ids.max()) + 1)])

    def _measure(self, survey: Sequence[LabelledImage]) -> float:
        if self.from_points:
            profiles = [colour_profiles(image.read(), image.labels.points(image.size)) for image in survey]
            return width_from_profiles(np.concatenate(profiles))
        masks = (extents(image.labels, image.size) for image in survey)
        areas = [region.area for mask in masks for region in measure_regions(mask)]
        return median_width(areas or 1)

    def _scaled(self, image: LabelledImage) -> tuple[Frame, Points, Points]:
        fruit, background = image.labels.points(image.size), image.labels.background_points
        fruit, background = (((points + 0.5) * self.scale - 0.5).astype(np.float32) for points in (fruit, background))
        return rescale(image.read(), self.scale), fruit, background

    def _background(self, frame: Frame, points: Points) -> Points:
        """Random background points, far from every fruit point."""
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
