"""The crops that the teacher searches, within a pixel budget that does not grow with the data."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from vos.core.types import Frame, Mask, Points
from vos.segment.model import rescale
from vos.vision.regions import measure_regions, median_width

PATCH = 14
"""The side of one of the teacher's feature cells, in pixels."""
FRUIT_WIDTH, MOST_SCALE = 56, 1.3
"""Pictures are scaled to make a typical example this wide, but hardly enlarged."""
SIDE = 44 * PATCH
MOST_PICTURES = 24


@dataclass(frozen=True)
class View:
    """A picture, or a part of one, with whatever examples it holds."""

    name: str
    frame: Frame
    examples: Mask
    """Their outlines, one id each."""
    classes: Mapping[int, str] = field(default_factory=dict)
    background: Points = field(default_factory=lambda: np.zeros((0, 2), np.float32))


def choose_scale(marked: Sequence[View]) -> float:
    areas = [region.area for view in marked for region in measure_regions(view.examples)]
    return min(FRUIT_WIDTH / median_width(areas or 1), MOST_SCALE)


def choose_views(
    marked: Sequence[View], others: Sequence[Callable[[], View]], scale: float, pixels: float, seed: int
) -> list[View]:
    """Every part with an example, and about `pixels` in all, spread evenly over the pictures."""
    rng = np.random.default_rng(seed)
    fitting = math.ceil(pixels / min(marked[0].examples.size * scale**2, SIDE**2)) - len(marked)
    chosen = np.linspace(0, len(others) - 1, max(0, min(len(others), MOST_PICTURES, fitting))).round().astype(int)
    views: list[View] = []
    for left, picture in zip(range(len(marked) + len(chosen), 0, -1), _each(marked, others, chosen), strict=True):
        parts, spent = _cut(picture, scale), 0
        for part in sorted((parts[i] for i in rng.permutation(len(parts))), key=_is_marked, reverse=True):
            if _is_marked(part) or spent + part.examples.size / 2 < pixels / left or not spent:
                views.append(part)
                spent += part.examples.size
        pixels -= spent
    return views


def _each(marked: Sequence[View], others: Sequence[Callable[[], View]], chosen: Iterable[int]) -> Iterator[View]:
    yield from marked
    yield from (others[position]() for position in chosen)


def _is_marked(view: View) -> bool:
    return bool(view.examples.any() or len(view.background))


def _cut(picture: View, scale: float) -> list[View]:
    """Equal parts, whose sides are whole feature cells."""
    frame = rescale(picture.frame, scale)
    examples = cv2.resize(picture.examples, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    short = [(0, max(0, 2 * PATCH - side)) for side in examples.shape]
    frame, examples = np.pad(frame, [*short, (0, 0)], mode="edge"), np.pad(examples, short)
    counts = [math.ceil(side / (SIDE + PATCH)) for side in examples.shape]
    height, width = (side // count // PATCH * PATCH for side, count in zip(examples.shape, counts, strict=True))
    starts = (
        np.linspace(0, side - part, count).astype(int)
        for side, part, count in zip(examples.shape, (height, width), counts, strict=True)
    )
    parts = []
    for top, left in product(*starts):
        window, points = (
            np.s_[top : top + height, left : left + width],
            (picture.background + 0.5) * scale - (left, top),
        )
        inside = points[((points > -PATCH) & (points < (width + PATCH, height + PATCH))).all(axis=1)]
        background = inside.clip(0, (width - 1, height - 1)).astype(np.float32)
        parts.append(View(picture.name, frame[window].copy(), examples[window].copy(), picture.classes, background))
    return parts
