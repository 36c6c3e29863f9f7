"""Scores a network on whole pictures while it trains, tunes its threshold, and draws its predictions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from vos.core.clock import in_time
from vos.core.types import Frame
from vos.eval.pixels import ForegroundTally
from vos.io.overlay import draw_overlay
from vos.segment.autoscale import apparent_size
from vos.segment.instances import THRESHOLD, FruitMaps
from vos.segment.samples import Sample
from vos.segment.targets import UNKNOWN

PIXELS = 12_000_000
"""A probe looks at about this much, so that it takes seconds on any data set."""
THRESHOLDS = np.linspace(0.06, 0.66, 21)
ENOUGH_FRUIT = 60
LEAST_WITHOUT_HOLDOUT = 0.4
"""The least threshold when nothing is held out. Training pictures have few false peaks, so any low one suits them."""
PANEL = 720


class Validation:
    """In training from points, the truth is the pseudo-masks, so no drawn outline ever selects a checkpoint."""

    def __init__(
        self, held_out: Sequence[Sample], training: Sequence[Sample], predict: Callable[..., FruitMaps]
    ) -> None:
        self.training, self.predict = training, predict
        self.held_out = _subset(held_out)

    @cached_property
    def trained_on(self) -> list[Sample]:
        return _subset(self.training)

    def iou(self) -> float:
        tally = ForegroundTally()
        for sample in self.held_out:
            tally.add(sample.ids, (self.predict(sample.frame).probability > 0.5).view(np.uint8))
        return tally.iou

    def threshold(self) -> float:
        """The height of centre peaks that scores 0.5."""
        if sum(len(sample.points) for sample in self.held_out) >= ENOUGH_FRUIT:
            return self._best_threshold(self.held_out)
        return max(self._best_threshold(self.trained_on), LEAST_WITHOUT_HOLDOUT)

    def _best_threshold(self, samples: Sequence[Sample]) -> float:
        """The height of centre peaks that counts best on these pictures, if they have enough fruit to tell."""
        if sum(len(sample.points) for sample in samples) < ENOUGH_FRUIT:
            return THRESHOLD
        errors = np.zeros(len(THRESHOLDS))
        for sample in in_time(samples, share=0.4):
            # Against a threshold of 0.5, a score is the peak's height.
            heights = replace(self.predict(sample.frame), threshold=0.5).detections(least=THRESHOLDS[0]).scores
            counts = (heights >= THRESHOLDS[:, None]).sum(axis=1)
            # Relative for crowded pictures, so that one of them does not decide alone.
            errors += np.abs(counts - len(sample.points)) / max(len(sample.points) / 20, 1)
        # Smoothed over neighbouring thresholds, and a tie goes to the default.
        smooth = np.convolve(np.pad(errors, 1, mode="edge"), [1, 2, 1], mode="valid")
        return round(float(THRESHOLDS[np.argmin(smooth + 0.1 * np.abs(np.log(THRESHOLDS / THRESHOLD)))]), 3)

    def sizes(self) -> tuple[float, float] | tuple[None, None]:
        """The median and the least `apparent_size` of the training pictures."""
        samples = in_time(self.trained_on, share=0.5)
        seen = ((apparent_size(self.predict(sample.frame)), len(sample.points)) for sample in samples)
        # Weighted by fruit, or a few close-ups would set a size that the network has seldom seen.
        sizes = [size for size, fruit in seen if size for _ in range(fruit)]
        return (round(float(np.median(sizes)), 3), round(min(sizes), 3)) if sizes else (None, None)

    def picture(self) -> Frame:
        """Labels on the left and predictions on the right, for the pictures with the most fruit."""
        rows = []
        shown = self.held_out or self.trained_on
        for sample in in_time(sorted(shown, key=lambda sample: -len(sample.points))[:4], share=1):
            found = self.predict(sample.frame).instances()
            size = PANEL, max(1, round(PANEL * found.shape[0] / found.shape[1]))
            frame = cv2.resize(sample.frame, size, interpolation=cv2.INTER_AREA)
            panels = {
                f"labels: {len(sample.points)}": sample.ids * (sample.ids != UNKNOWN),
                f"found: {found.max()}": found,
            }
            masks = {text: cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST) for text, ids in panels.items()}
            rows.append(np.hstack([draw_overlay(frame, mask, caption=text) for text, mask in masks.items()]))
        return np.vstack(rows)


def _subset(samples: Sequence[Sample]) -> list[Sample]:
    """A fixed random choice of about `PIXELS`, with at least one fruit if there is any."""
    chosen: list[Sample] = []
    pixels = 0
    for position in np.random.default_rng(0).permutation(len(samples)):
        sample = samples[int(position)]
        if pixels < PIXELS or len(sample.points):
            chosen.append(sample)
            pixels += sample.ids.size
        if pixels >= PIXELS and any(len(sample.points) for sample in chosen):
            break
    return chosen
