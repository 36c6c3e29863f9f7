"""From a fruit probability to one id a fruit: touching fruit are split, and pieces of one fruit are joined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.ops import nms

from vos.core.errors import VosError
from vos.core.types import Detections, Mask, Probability
from vos.vision.regions import boxes_of, measure_regions

MAX_FRUIT = 2**16 - 1
THRESHOLD = 0.3
"""How high a peak of the centre map must be, until a model has measured its own."""
DOUBTFUL, SURE = 0.2, 0.5
"""The least score that is reported to a tracker, and the least that counts in a single picture."""
NMS_IOU = 0.3
"""Two peaks are one fruit if the squares that they predict overlap by more than this IoU."""
PEAK_SPACING, REACH = 0.2, 0.5
"""In fruit widths: the least distance between peaks, and the most from a pixel's vote to its peak."""
SMALLEST, SMALLEST_WITHOUT_CENTRE = 0.08, 0.4
"""The least area of a fruit, and of one with no peak, in squared typical widths."""
Cells = NDArray[np.float32]


@dataclass(frozen=True, kw_only=True)
class FruitMaps:
    """A frame model's outputs for one frame. `probability` is (H, W); the (h, w) maps cover it on coarser cells."""

    probability: Probability
    fruit_size: float
    """A typical fruit's width, in the frame's pixels."""
    threshold: float = THRESHOLD
    """The height of a centre that scores 0.5."""
    video_threshold: float | None = None
    """The same for a tracker, if it differs."""
    centres: Probability | None = None
    """(h, w) heat map, which peaks at the centre of each fruit."""
    offsets: Cells | None = None
    """(2, h, w): the (x, y) from each cell to the centre of its fruit, in cells."""
    sizes: Cells | None = None
    """(h, w): the logarithm of the width of each cell's fruit, in typical widths."""
    classes: Cells | None = None
    """(classes, h, w) logits, in the order of `class_names`."""
    class_names: Sequence[str] = ()

    def for_tracking(self) -> Self:
        """These maps with the lower threshold for video, where a tracker drops the false peaks that do not last."""
        return replace(self, threshold=self.video_threshold or self.threshold)

    def instances(self, probability: Probability | None = None, *, smallest: float = SMALLEST) -> Mask:
        """(H, W) ids from 1, split from the model's probability or from another of this frame, such as a fused one."""
        return self._split(probability, SURE, smallest)[0]

    def detections(
        self, probability: Probability | None = None, *, least: float = DOUBTFUL, smallest: float = SMALLEST
    ) -> Detections:
        """Each fruit's box, outline, class and score, down to a score of `least`. Those from 0.5 count in a photo."""
        mask, scores = self._split(probability, least, smallest)
        foreground = self.probability if probability is None else probability
        return Detections(boxes_of(measure_regions(mask)), scores, self._vote_classes(mask), mask, foreground)

    def _vote_classes(self, mask: Mask) -> list[str]:
        """The class that each id's pixels vote for."""
        if self.classes is None:
            return []
        rows, columns = np.nonzero(mask)
        y, x = _cells_of(rows, columns, np.divide(self.classes.shape[1:], mask.shape))
        votes = [np.bincount(mask[rows, columns], logits[y, x], minlength=1)[1:] for logits in self.classes]
        return [self.class_names[best] for best in np.argmax(votes, axis=0)]

    def _split(
        self, probability: Probability | None, least: float, smallest: float
    ) -> tuple[Mask, NDArray[np.float64]]:
        """The ids of the fruit that score at least `least`, and their scores."""
        fruit = (self.probability if probability is None else probability) > 0.5
        centres = _centres_by_shape(fruit, self.fruit_size) if self.centres is None else self.centres
        scale = np.divide(centres.shape, fruit.shape)
        size = self.fruit_size * float(scale.mean())
        (peak_y, peak_x), heights, widths = self._peaks(centres, shift_odds(least, self.threshold), size)
        elsewhere = np.ones(centres.shape, np.uint8)
        elsewhere[peak_y, peak_x] = 0
        distance, owner = cv2.distanceTransformWithLabels(elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_CCOMP)
        height, width = np.zeros((2, owner.max() + 1))
        height[owner[peak_y, peak_x]], width[owner[peak_y, peak_x]] = heights, widths

        # Every fruit pixel votes for a place, and goes to the peak nearest to that.
        rows, columns = np.divmod(np.flatnonzero(fruit), fruit.shape[1])
        y, x = _cells_of(rows, columns, scale)
        if self.offsets is not None:
            dx, dy = np.rint(self.offsets[:, y, x]).astype(np.int32)
            y, x = (y + dy).clip(0, centres.shape[0] - 1), (x + dx).clip(0, centres.shape[1] - 1)
        ids = owner[y, x]
        near = distance[y, x] < REACH * size * width[ids]

        # A blob that mostly votes for no peak is a fruit of its own if it is large, and noise if not.
        blobs = cv2.connectedComponents(fruit.view(np.uint8))[1][rows, columns]
        area, claimed = np.bincount(blobs), np.bincount(blobs, near)
        stray = claimed <= 0.05 * area
        large = area >= (SMALLEST if self.centres is None else SMALLEST_WITHOUT_CENTRE) * self.fruit_size**2
        ids = np.where(stray[blobs], (len(height) - 1 + blobs) * large[blobs], ids)
        height = np.r_[height, np.full(len(area), self.threshold)]

        kept = np.bincount(ids, minlength=len(height)) >= max(smallest * self.fruit_size**2, 1)
        kept[0] = False
        if (count := kept.sum()) > MAX_FRUIT:
            raise VosError(f"one picture shows {count:,} fruit", f"Cut it into parts with at most {MAX_FRUIT:,}.")
        mask = np.zeros(fruit.shape, np.uint8 if count < 255 else np.uint16)
        mask[rows, columns] = (kept.cumsum() * kept)[ids]
        return mask, shift_odds(height[kept], 1 - self.threshold).round(6)

    def _peaks(self, centres: Probability, lowest: float, size: float) -> tuple[NDArray[np.intp], Cells, Cells]:
        """The (2, K) rows and columns of the centres, their heights, and their fruit's widths in typical widths."""
        sigma, reach = peak_filters(size)
        smooth, window = cv2.GaussianBlur(centres, (0, 0), sigma), np.ones((2 * reach + 1,) * 2, np.uint8)
        places = np.array(np.nonzero((smooth >= lowest) & (smooth >= cv2.dilate(smooth, window))))
        y, x = places
        if self.sizes is None or self.offsets is None:
            return places, smooth[y, x], np.ones(len(y), np.float32)
        widths = np.exp(self.sizes[y, x])
        middles, half = places[::-1] + self.offsets[:, y, x], size * widths / 2
        squares = torch.tensor(np.r_[middles - half, middles + half].T, dtype=torch.float32)
        kept = nms(squares, torch.from_numpy(smooth[y, x]), NMS_IOU).numpy()
        return places[:, kept], smooth[y, x][kept], widths[kept]


def peak_filters(size: float) -> tuple[float, int]:
    """For fruit `size` cells wide: the smoothing's sigma, and the radius of the local maximum test."""
    return max(0.7, size / 16), max(1, round(PEAK_SPACING * size))


def shift_odds(value: Any, half: float) -> Any:
    """Multiply the odds of a probability, or of an array of them, so that 0.5 becomes `half`."""
    return value * half / (value * half + (1 - value) * (1 - half))


def _cells_of(rows: NDArray[np.intp], columns: NDArray[np.intp], scale: NDArray[np.float64]) -> NDArray[np.int32]:
    return np.array([(rows + 0.5) * scale[0], (columns + 0.5) * scale[1]]).astype(np.int32)


def _centres_by_shape(fruit: NDArray[np.bool_], size: float) -> Probability:
    """A centre map for models without one: the mask, blurred enough to join cut fruit but not touching ones."""
    shrink = min(1.0, 24 / size)
    cells = [max(1, round(side * shrink)) for side in fruit.shape[::-1]]
    coarse = cv2.resize(fruit.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(coarse, (0, 0), size * shrink / 4)
