"""Scoring an encoder during pretraining by what it is for: the `fast` tracker's J&F."""

from collections.abc import Sequence
from copy import deepcopy

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, Mask, PathArg
from vos.eval.scoring import evaluate
from vos.io.dataset import Dataset
from vos.nn.encoders import PyramidEncoder
from vos.pretrain.clips import Clip
from vos.pretrain.crops import degrade, random_warp
from vos.propagate.matching.tracker import MatchingTracker

LABELLED_CLIPS = 8
LABELLED_FRAMES = 60


class CycleProbe:
    """Needs no labels. Discs go forward through held-out clips, and then back to a moved copy of the first frame."""

    name = "cycle J&F on held-out video"

    def __init__(self, clips: Sequence[Clip], settings: PropagateSettings) -> None:
        random = np.random.default_rng(0)
        self._settings = settings
        self._cycles: list[tuple[list[Frame], Mask, Frame, Mask]] = []
        for frames, shifts in clips:
            size = frames[0].shape[1], frames[0].shape[0]
            discs = _discs(size, shifts[-1], random)
            warp = random_warp(np.array(size) / 2, 6, random) / 3 + np.eye(2, 3) * 2 / 3
            copy = degrade(cv2.warpAffine(frames[0], warp, size, borderMode=cv2.BORDER_REFLECT), random)
            self._cycles.append((frames, discs, copy, cv2.warpAffine(discs, warp, size, flags=cv2.INTER_NEAREST)))

    def __call__(self, encoder: PyramidEncoder) -> float:
        tracker = MatchingTracker(self._settings, deepcopy(encoder))

        def carry(mask: Mask, frames: Sequence[Frame]) -> Mask:
            tracker.reset()  # On the way back, the tracker must not remember the answer.
            tracker.step(frames[0], mask)
            return [tracker.step(frame).mask for frame in frames[1:]][-1]

        truths, results = {}, {}
        for number, (frames, discs, copy, truth) in enumerate(self._cycles):
            returned = carry(carry(discs, frames), [*frames[:0:-1], copy])
            truths[str(number)], results[str(number)] = [truth], [returned * (returned <= truth.max())]
        return 100 * evaluate(truths, results, ends=True).jf


class LabelledProbe:
    """The first mask of each labelled clip is carried to the later ones."""

    name = "J&F on the labelled clips"

    def __init__(self, dataset: PathArg, split: str | None, settings: PropagateSettings) -> None:
        self._settings = settings
        self._clips = [clip for clip in Dataset(dataset, split).sequences if len(clip.labels) > 2][:LABELLED_CLIPS]
        if not self._clips:
            raise VosError("has no clip with three labelled frames", "Label more, or leave out --probe.", path=dataset)

    def __call__(self, encoder: PyramidEncoder) -> float:
        tracker = MatchingTracker(self._settings, deepcopy(encoder))
        truths, results = {}, {}
        for clip in self._clips:
            labelled = sorted(clip.labels)
            positions = range(labelled[0], min(labelled[-1], max(labelled[2], labelled[0] + LABELLED_FRAMES)) + 1)
            truth = {index: clip.labels[index].mask(clip.video.size) for index in labelled if index in positions}
            tracker.reset()
            found = (
                (index, tracker.step(frame, truth[index] if index == positions[0] else None).mask)
                for index, frame in zip(positions, clip.video.read(positions), strict=True)
            )
            truths[clip.name], results[clip.name] = truth, {index: mask for index, mask in found if index in truth}
        # Ids that mean nothing from frame to frame can only be scored as one class.
        linked = all(labels.has_ids for clip in self._clips for labels in clip.labels.values())
        return 100 * evaluate(truths, results, foreground=not linked).jf

    def digest(self) -> list[str]:
        return [clip.digest() for clip in self._clips]


def _discs(size: tuple[int, int], shift: NDArray[np.float64], random: np.random.Generator) -> Mask:
    """A grid of fruit-sized discs that the camera's `shift` leaves in the picture.

    Regions like those trained on would flatter the encoder: their score rose where J&F on real masks fell.
    """
    mask = np.zeros(size[::-1], np.uint8)
    centres = np.mgrid[50 : size[1] - 40 : 64, 50 : size[0] - 40 : 64][::-1].reshape(2, -1).T
    lasting = ((centres + shift > 30) & (centres + shift < np.array(size) - 30)).all(1)
    for number, centre in enumerate(centres[lasting] if lasting.any() else centres, 1):
        cv2.circle(mask, centre.tolist(), int(random.integers(8, 26)), number, -1)
    return mask
