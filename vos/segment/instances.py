"""From a fruit probability to one id a fruit: touching fruit are split, and pieces of one fruit are joined."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.errors import VosError
from vos.core.types import Detections, Mask, Probability
from vos.vision.regions import measure_regions

MAX_FRUIT = 2**16 - 1
THRESHOLD = 0.2
"""How high a peak of the centre map must be, until a model has measured its own."""
DOUBTFUL, SURE = 0.2, 0.5
"""The least score that is reported to a tracker, and the least that counts in a single picture."""
# The rest are in typical fruit widths, or in their squares.
PEAK_SPACING = 0.2
REACH = 0.5
SMALLEST = 0.08
SMALLEST_WITHOUT_CENTRE = 0.4


@dataclass(frozen=True, kw_only=True)
class FruitMaps:
    """All that one pass of a frame model says about a frame."""

    probability: Probability
    fruit_size: float
    """A typical fruit's width, in the frame's pixels."""
    threshold: float = THRESHOLD
    centres: Probability | None = None
    """(h, w), covering the frame: it peaks at the middle of each fruit."""
    offsets: NDArray[np.float32] | None = None
    """(2, h, w): the (x, y) from each cell to the centre of its fruit, in cells."""

    def instances(self, probability: Probability | None = None, *, smallest: float = SMALLEST) -> Mask:
        """Ids from 1, for the model's own probability or for another of the same frame, such as a fused one."""
        return self._split(probability, SURE, smallest)[0]

    def detections(
        self, probability: Probability | None = None, *, least: float = DOUBTFUL, smallest: float = SMALLEST
    ) -> Detections:
        """Each fruit's box, outline and score, down to a score of `least`. Those from 0.5 count in a photo."""
        mask, scores = self._split(probability, least, smallest)
        boxes = [(r.left, r.top, r.left + r.width, r.top + r.height) for r in measure_regions(mask)]
        foreground = self.probability if probability is None else probability
        return Detections(np.array(boxes, float).reshape(-1, 4), scores, mask=mask, foreground=foreground)

    def _split(
        self, probability: Probability | None, least: float, smallest: float
    ) -> tuple[Mask, NDArray[np.float64]]:
        fruit = (self.probability if probability is None else probability) > 0.5
        centres = _centres_by_shape(fruit, self.fruit_size) if self.centres is None else self.centres
        scale = np.divide(centres.shape, fruit.shape)
        size = self.fruit_size * float(scale.mean())
        distance, owner, heights = _nearest_peak(centres, self.threshold * least / (1 - least), size)

        # Every fruit pixel votes for a place, and goes to the peak nearest to that.
        rows, columns = np.divmod(np.flatnonzero(fruit), fruit.shape[1])
        y, x = ((rows + 0.5) * scale[0]).astype(np.int32), ((columns + 0.5) * scale[1]).astype(np.int32)
        if self.offsets is not None:
            dx, dy = np.rint(self.offsets[:, y, x]).astype(np.int32)
            y, x = (y + dy).clip(0, centres.shape[0] - 1), (x + dx).clip(0, centres.shape[1] - 1)
        ids, near = owner[y, x], distance[y, x] < REACH * size

        # A blob that mostly votes for no peak is a fruit of its own if it is large, and noise if not.
        blobs = cv2.connectedComponents(fruit.view(np.uint8))[1][rows, columns]
        area, claimed = np.bincount(blobs), np.bincount(blobs, near)
        stray = claimed <= 0.05 * area
        large = area >= (SMALLEST if self.centres is None else SMALLEST_WITHOUT_CENTRE) * self.fruit_size**2
        ids = np.where(stray[blobs], (owner.max() + blobs) * large[blobs], ids)

        kept = np.bincount(ids, minlength=1) >= max(smallest * self.fruit_size**2, 1)
        kept[0] = False
        if (count := kept.sum()) > MAX_FRUIT:
            raise VosError(f"one picture shows {count:,} fruit", f"Cut it into parts with at most {MAX_FRUIT:,}.")
        mask = np.zeros(fruit.shape, np.uint8 if count < 255 else np.uint16)
        mask[rows, columns] = (kept.cumsum() * kept)[ids]
        heights = np.r_[heights, np.full(len(kept), self.threshold)][: len(kept)][kept]
        return mask, heights / (heights + self.threshold)


def _centres_by_shape(fruit: NDArray[np.bool_], size: float) -> Probability:
    """A blur that closes the gap a leaf cuts, and still leaves two peaks on two fruit that touch."""
    shrink = min(1.0, 24 / size)
    cells = [max(1, round(side * shrink)) for side in fruit.shape[::-1]]
    coarse = cv2.resize(fruit.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(coarse, (0, 0), size * shrink / 4)


def _nearest_peak(
    centres: Probability, threshold: float, size: float
) -> tuple[NDArray[np.float32], Mask, NDArray[np.float64]]:
    """For every cell, the distance to the nearest peak and that peak's number; and the heights, by number."""
    smooth = cv2.GaussianBlur(centres, (0, 0), max(0.7, size / 16))
    window = np.ones((2 * max(1, round(PEAK_SPACING * size)) + 1,) * 2, np.uint8)
    elsewhere = (smooth < threshold) | (smooth < cv2.dilate(smooth, window))
    distance, owner = cv2.distanceTransformWithLabels(
        elsewhere.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_CCOMP
    )
    heights = np.zeros(owner.max() + 1)
    heights[owner[~elsewhere]] = smooth[~elsewhere]
    return distance, owner, heights
