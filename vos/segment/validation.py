"""Scores a network on whole pictures while it trains, tunes its counting, and draws what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from vos.core.clock import in_time
from vos.core.types import Frame
from vos.eval.pixels import ForegroundTally
from vos.io.overlay import draw_overlay
from vos.segment.examples import Example
from vos.segment.focus import seen_size
from vos.segment.instances import THRESHOLD, FruitMaps
from vos.segment.targets import UNKNOWN

PIXELS = 12_000_000
"""A probe looks at about this much, so that it takes seconds on any data set."""
THRESHOLDS = np.linspace(0.06, 0.66, 21)
ENOUGH_FRUIT = 60
LEAST_UNCHECKED = 0.4
"""The least threshold when nothing is held out. Training pictures have few false peaks, so any low one suits them."""
PANEL = 720


class Validation:
    """From points, the truth here is the regions grown from the points: no outline chooses a checkpoint."""

    def __init__(
        self, held_out: Sequence[Example], training: Sequence[Example], predict: Callable[..., FruitMaps]
    ) -> None:
        self.training, self.predict = training, predict
        self.held_out = _sample(held_out)

    @cached_property
    def seen(self) -> list[Example]:
        return _sample(self.training)

    def iou(self) -> float:
        tally = ForegroundTally()
        for example in self.held_out:
            tally.add(example.ids, (self.predict(example.frame).probability > 0.5).view(np.uint8))
        return tally.iou

    def threshold(self) -> float:
        """The height of centre peaks that scores 0.5."""
        if sum(len(example.points) for example in self.held_out) >= ENOUGH_FRUIT:
            return self._best_threshold(self.held_out)
        return max(self._best_threshold(self.seen), LEAST_UNCHECKED)

    def _best_threshold(self, examples: Sequence[Example]) -> float:
        """The height of centre peaks that counts best on these pictures, if they have enough fruit to tell."""
        if sum(len(example.points) for example in examples) < ENOUGH_FRUIT:
            return THRESHOLD
        errors = np.zeros(len(THRESHOLDS))
        for example in in_time(examples, share=0.4):
            # Against a threshold of 0.5, a score is the peak's height.
            heights = replace(self.predict(example.frame), threshold=0.5).detections(least=THRESHOLDS[0]).scores
            counts = (heights >= THRESHOLDS[:, None]).sum(axis=1)
            # Relative for crowded pictures, so that one of them does not decide alone.
            errors += np.abs(counts - len(example.points)) / max(len(example.points) / 20, 1)
        # Neighbours share in the verdict, and a tie goes to the default.
        smooth = np.convolve(np.pad(errors, 1, mode="edge"), [1, 2, 1], mode="valid")
        return round(float(THRESHOLDS[np.argmin(smooth + 0.1 * np.abs(np.log(THRESHOLDS / THRESHOLD)))]), 3)

    def sizes(self) -> tuple[float, float] | tuple[None, None]:
        """How large the fruit seem to the network: in a typical fruit's training picture, and in the smallest's."""
        seen = ((seen_size(self.predict(each.frame)), len(each.points)) for each in in_time(self.seen, share=0.5))
        # Each fruit has a say, or a few close-ups would set a size that the network has seldom seen.
        sizes = [size for size, fruit in seen if size for _ in range(fruit)]
        return (round(float(np.median(sizes)), 3), round(min(sizes), 3)) if sizes else (None, None)

    def picture(self) -> Frame:
        """Labels on the left and predictions on the right, for the pictures with the most fruit."""
        rows = []
        shown = self.held_out or self.seen
        for example in in_time(sorted(shown, key=lambda example: -len(example.points))[:4], share=1):
            found = self.predict(example.frame).instances()
            size = PANEL, max(1, round(PANEL * found.shape[0] / found.shape[1]))
            frame = cv2.resize(example.frame, size, interpolation=cv2.INTER_AREA)
            panels = {
                f"labels: {len(example.points)}": example.ids * (example.ids != UNKNOWN),
                f"found: {found.max()}": found,
            }
            masks = {text: cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST) for text, ids in panels.items()}
            rows.append(np.hstack([draw_overlay(frame, mask, caption=text) for text, mask in masks.items()]))
        return np.vstack(rows)


def _sample(examples: Sequence[Example]) -> list[Example]:
    chosen: list[Example] = []
    pixels = 0
    for position in np.random.default_rng(0).permutation(len(examples)):
        example = examples[int(position)]
        # Past the budget, go on only until there is a fruit to score.
        if pixels < PIXELS or len(example.points):
            chosen.append(example)
            pixels += example.ids.size
        if pixels >= PIXELS and any(len(example.points) for example in chosen):
            break
    return chosen
