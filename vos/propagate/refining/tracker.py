"""The label-free tracker with its small objects' outlines redrawn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from vos.core.protocols import Tracker
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, Mask, Prediction
from vos.io.masks.ids import as_ids
from vos.nn.encoders import PyramidEncoder
from vos.nn.refiner import Refiner
from vos.propagate.matching.painting import expected_iou
from vos.propagate.matching.tracker import MatchingTracker
from vos.propagate.plan import ids_in, lay_over
from vos.propagate.refining.alignment import Floats
from vos.propagate.refining.closeups import Closeup, Closeups
from vos.vision.motion import FrameFeatures

BATCH = 16
LEAN = 0.7
"""Added to the logits. A few pixels too many cost a small object less than being missed does."""
FAINTEST = 0.2
"""A faint object's chances are stretched to a peak of 1, but by no more than those of one this faint."""


def label_free_tracker(settings: PropagateSettings, encoder: PyramidEncoder | None = None) -> Tracker:
    """It takes over `encoder`, if given, in place of the one that the settings name."""
    matching = MatchingTracker(settings, encoder)
    refiner = matching.encoder.refiner
    return RefiningTracker(matching, refiner) if refiner is not None and refiner.has_learnt else matching


class RefiningTracker:
    """The matching tracker, with each small object's mask redrawn by a network in a close-up.

    The matching tracker never hears of the refined masks, so no mistake in them lasts.
    """

    def __init__(self, matching: MatchingTracker, refiner: Refiner) -> None:
        self._matching, self._refiner = matching, refiner
        self.reset()

    def reset(self) -> None:
        self._matching.reset()
        self._closeups, self._known = Closeups(), set[int]()
        self._latest = Prediction(np.zeros((0, 0), np.uint8))

    def step(self, frame: Frame, mask: Mask | None = None, *, features: FrameFeatures | None = None) -> Prediction:
        found = self._matching.step(frame, features=features)
        closeups = self._closeups.take(frame, found, self._matching.motion)
        self._latest = refine(found, closeups, self._refiner)
        return replace(self._latest, mask=self._latest.mask.copy()) if mask is None else self.correct(mask)

    def correct(self, mask: Mask) -> Prediction:
        corrected, given = self._matching.correct(mask), ids_in(mask)
        merged = lay_over(mask, self._latest.mask, kept=self._known.difference(given))
        confidence = {key: 1.0 if key in given else self._latest.confidence[key] for key in ids_in(merged)}
        self._latest = replace(corrected, mask=merged, confidence=confidence)
        self._start(merged, set(given))
        return replace(self._latest, mask=merged.copy())

    def feed(self, mask: Mask) -> None:
        self._matching.feed(mask)
        self._latest = Prediction(mask.copy(), dict.fromkeys(ids := ids_in(mask), 1.0))
        self._start(mask, set(ids) - self._known)

    def remove(self, ids: Iterable[int]) -> None:
        self._matching.remove(gone := set(ids))
        self._closeups.forget(gone)
        self._known -= gone

    def state_dict(self) -> dict[str, Any]:
        return {
            "matching": self._matching.state_dict(),
            "closeups": self._closeups.state_dict(),
            "known": sorted(self._known),
            "latest": (torch.tensor(self._latest.mask.astype(np.int32)), self._latest.confidence),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._matching.load_state_dict(state["matching"])
        self._closeups.load_state_dict(state["closeups"])
        self._known, (mask, confidence) = set(state["known"]), state["latest"]
        self._latest = Prediction(as_ids(mask.numpy()), confidence)

    def _start(self, mask: Mask, ids: set[int]) -> None:
        if ids:
            self._closeups.start(self._matching.frame, mask, ids, self._matching.cell)
            self._known |= ids


@torch.no_grad()
def refine(found: Prediction, closeups: Sequence[Closeup], refiner: Refiner) -> Prediction:
    if not closeups:
        return found
    maps = torch.from_numpy(np.stack([closeup.maps for closeup in closeups])).to(refiner.out.weight.device)
    chances = torch.cat([refiner(part) for part in maps.split(BATCH)]).add_(LEAN).sigmoid_()
    chances /= chances.amax((1, 2), keepdim=True).clamp_min(FAINTEST)
    return redraw(found, closeups, chances.cpu().numpy())


def redraw(found: Prediction, closeups: Sequence[Closeup], chances: Floats) -> Prediction:
    """Replace each close-up's object within its square. The rest of the tracker's result stays."""
    mask = found.mask.astype(np.uint16)
    foreground = np.zeros(mask.shape, np.float32) if found.foreground is None else found.foreground.copy()
    for key, square, _ in closeups:
        part = mask[square.pixels]
        part[part == key] = 0
    for _, square, _ in closeups:
        foreground[square.pixels] *= mask[square.pixels] > 0
    patches = [closeup.square.restore(chance, mask.shape) for closeup, chance in zip(closeups, chances, strict=True)]
    for (key, square, _), patch in zip(closeups, patches, strict=True):
        best = foreground[square.pixels]
        mask[square.pixels][patch > np.maximum(best, 0.5)] = key
        np.maximum(best, patch, out=best)
    confidence = dict(found.confidence)
    for (key, square, _), patch in zip(closeups, patches, strict=True):
        if len(inside := patch[mask[square.pixels] == key]):
            confidence[key] = expected_iou(patch, inside)
    return Prediction(as_ids(mask), {key: confidence[key] for key in ids_in(mask)}, foreground, found.index)
