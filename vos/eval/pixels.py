"""Foreground metrics, with all fruit as one class: pixel accuracy, IoU, count MAE and Q_cs."""

import math
from dataclasses import dataclass, field

import numpy as np

from vos.core.types import Mask
from vos.eval.overlap import Ints, measure_overlap
from vos.io.masks import check_size


@dataclass
class ForegroundTally:
    """Pixels and counts, summed over a whole set of pictures. Shares are from 0 to 1."""

    confusion: Ints = field(default_factory=lambda: np.zeros((2, 2), np.int64))
    """Pixels, by whether they truly are fruit and whether they are predicted to be."""
    count_error: int = 0
    pictures: int = 0

    def add(self, truth: Mask, predicted: Mask) -> None:
        """Add one picture. A mask's count is the number of its ids."""
        check_size(predicted, truth.shape, None, of="the true mask")
        overlap = measure_overlap(truth, predicted)
        self.add_measured(overlap.confusion, abs(len(overlap.truth_ids) - len(overlap.predicted_ids)))

    def add_measured(self, confusion: Ints, count_error: int) -> None:
        self.confusion += confusion
        self.count_error += count_error
        self.pictures += 1

    @property
    def accuracy(self) -> float:
        """The share of pixels that are right: the citrus paper's P."""
        return _share(self.confusion.trace(), self.confusion.sum())

    @property
    def iou(self) -> float:
        """Of fruit."""
        return _share(self.confusion[1, 1], self.confusion.sum() - self.confusion[0, 0])

    @property
    def miou(self) -> float:
        """The mean of the fruit's IoU and the background's."""
        return (self.iou + _share(self.confusion[0, 0], self.confusion.sum() - self.confusion[1, 1])) / 2

    @property
    def count_mae(self) -> float:
        return self.count_error / max(self.pictures, 1)

    @property
    def q_cs(self) -> float:
        """mIoU in percent over count MAE, as in Triple-S (Akiva et al. 2020). Infinite when every count is right."""
        return 100 * self.miou / self.count_mae if self.count_error else math.inf


def _share(part: int, whole: int) -> float:
    return float(part / whole) if whole else 1.0
