"""The fruit that show in one frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes, Mask
from vos.vision.boxes import centres, sides
from vos.vision.regions import measure_regions


class Outline(NamedTuple):
    """One object's pixels within its own box, which starts at `left`, `top` and may reach outside the frame."""

    left: int
    top: int
    pixels: NDArray[np.bool_]

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.pixels.shape[1], self.top + self.pixels.shape[0]


@dataclass(frozen=True)
class Tracks:
    """The K fruit that show in one frame, under ids that last: `dict(zip(tracks.ids, tracks.boxes))`."""

    ids: NDArray[np.int64]
    """(K,)."""
    boxes: Boxes
    """(K, 4) left, top, right and bottom, in pixels."""
    scores: NDArray[np.float64]
    """(K,): that of each one's latest detection."""
    classes: Sequence[str]
    """Each one's class so far, or "" if the detector has none."""
    outlines: Sequence[Outline | None]
    """None where the detector gave only a box."""
    size: tuple[int, int]
    """The frame's height and width."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def mask(self) -> Mask:
        """(H, W) ids, with 0 for background. A bare box is drawn as its ellipse, and small fruit in front of large."""
        mask = np.zeros(self.size, np.min_scalar_type(int(self.ids.max(initial=0)) + 1))
        for number in np.argsort(-sides(self.boxes).prod(1), kind="stable"):
            outline = _within(self.outlines[number] or _ellipse(self.boxes[number], self.size), self.size)
            left, top, right, bottom = outline.box
            mask[top:bottom, left:right][outline.pixels] = self.ids[number]
        return mask

    @property
    def masks(self) -> NDArray[np.bool_]:
        """(K, H, W). `mask` holds the same in far less memory."""
        return np.asarray(self.mask == self.ids[:, None, None])


def cut_outlines(mask: Mask) -> dict[int, Outline]:
    """Each object of a mask, by id."""
    return {
        r.id: Outline(r.left, r.top, mask[r.top : r.top + r.height, r.left : r.left + r.width] == r.id)
        for r in measure_regions(mask)
    }


def _ellipse(box: Boxes, size: tuple[int, int]) -> Outline:
    (x, y), (width, height) = centres(box), sides(box).clip(1.5)
    left, top = max(0, math.floor(x - width / 2)), max(0, math.floor(y - height / 2))
    across = (np.arange(left, min(size[1], x + width / 2)) + 0.5 - x) / width
    down = (np.arange(top, min(size[0], y + height / 2)) + 0.5 - y) / height
    return Outline(left, top, across**2 + down[:, None] ** 2 <= 0.25)


def _within(outline: Outline, size: tuple[int, int]) -> Outline:
    left, top, pixels = outline
    pixels = pixels[max(0, -top) : max(0, size[0] - top), max(0, -left) : max(0, size[1] - left)]
    return Outline(max(0, left), max(0, top), pixels)
