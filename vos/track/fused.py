"""The whole system as one tracker: frame model, propagation and fusion, with the result fed back."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch

from vos.core.errors import VosError
from vos.core.protocols import Fuser, Tracker
from vos.core.types import Detections, Evidence, Frame, Mask, Prediction
from vos.fuse.fusers import WeightedMean
from vos.fuse.history import History, advance, begin, gather
from vos.io.masks import MAX_ID
from vos.io.masks.ids import as_ids
from vos.propagate.plan import ids_in
from vos.segment.instances import FruitMaps
from vos.segment.model import FrameModel
from vos.track.counter import OWN_SCORE
from vos.track.tracker import BoxTracker
from vos.track.tracks import cut_outlines
from vos.vision.motion import FrameFeatures
from vos.vision.regions import mean_within

SMALLEST = 0.05
"""In squared fruit widths. It is less than in a photo, since a speck must also last to count."""


class FusedTracker:
    """A `Tracker` that needs no mask: it also starts the fruit that the frame model finds.

    Each frame, the model's and the propagator's probabilities are fused and cut into fruit. These get their ids from
    a `BoxTracker`, and go back to the propagator. It costs both of them on every frame.

    New fruit are numbered from `first_id`, which must be above the ids of the masks that will be given. `times` are
    the frames' in seconds, in the order of the steps; without them, there are 30 frames a second. `classes` are the
    only ones of the model's to start fruit.
    """

    def __init__(
        self,
        propagator: Tracker,
        model: FrameModel,
        fuser: Fuser,
        *,
        times: Sequence[float] = (),
        first_id: int = 1,
        min_score: float | None = None,
        min_frames: int | None = None,
        classes: Collection[str] | None = None,
    ) -> None:
        self._propagator, self._model, self._fuser, self._times = propagator, model, fuser, times
        # A network is trained on the mean's feedback. Fed its own, it comes to believe its own mistakes.
        self._mean = fuser if isinstance(fuser, WeightedMean) else WeightedMean()
        self._rules = OWN_SCORE if min_score is None else min_score, min_frames, first_id
        self._classes = classes
        self.reset()

    def reset(self) -> None:
        self._propagator.reset()
        min_score, min_frames, first_id = self._rules
        self.tracker = BoxTracker(min_score=min_score, min_frames=min_frames, first_id=first_id)
        self._frame: Frame | None = None
        self._history: History | None = None
        self._latest = Prediction(np.zeros((0, 0), np.uint8))
        self._fed: set[int] = set()
        self._fruit_size: float | None = None
        self.evidence: Evidence | None = None
        """What the fuser was given for the latest frame."""

    def step(
        self,
        frame: Frame,
        mask: Mask | None = None,
        *,
        features: FrameFeatures | None = None,
        maps: FruitMaps | None = None,
    ) -> Prediction:
        """`maps` are the frame model's, if the caller has them."""
        before, scene, step = self._frame, self.tracker.scene, self.tracker.scene.frame + 1
        self._frame, features = frame.copy(), features or FrameFeatures.of(frame)
        maps = maps or self._model.maps(frame, turn=step, start=self._fruit_size)
        self._fruit_size = maps.fruit_size
        continues = self.tracker.predict(features, self._times[step] if self._times else step / 30)
        if scene.motion is not None and before is not None and self._history is not None:
            self._history = advance(self._history, scene.motion, before, frame, maps.probability)
        else:
            self._history = begin(maps.probability)
            self._propagator.reset()
        self._latest = propagated = self._propagator.step(frame, features=features)
        if not step and mask is not None:  # The user's first mask says what is fruit, and what is not.
            return self.correct(mask)
        self.evidence = gather(frame, maps.probability, self._history, propagated)
        fused, mean = (self._fuser(self.evidence), self._mean(self.evidence)) if continues else (maps.probability,) * 2
        either = np.maximum(fused, mean)
        detections = maps.for_tracking().detections(either, smallest=SMALLEST).only(self._classes)
        named = self._name(frame, detections, propagated.mask * (either > 0.5))
        found = as_ids(named * (fused > 0.5))
        self._latest = Prediction(found, mean_within(found, fused), fused)
        self._feed_back(as_ids(named * (mean > 0.5)))
        return self._latest if mask is None else self.correct(mask)

    def correct(self, mask: Mask) -> Prediction:
        found, given = self._latest.mask, ids_in(mask)
        self._start(mask, given=True)
        for key in set(ids_in(found * (mask > 0))).difference(given):
            over, track = int(np.bincount(mask[found == key]).argmax()), self.tracker.tracks.get(key)
            if over and track and not track.given:
                self.tracker.merge(key, over)
                self._propagator.remove([key])
        corrected = self._propagator.correct(mask)
        if self._history is not None:
            self._history[..., 1] = 1
        confidence = self._latest.confidence | dict.fromkeys(given, 1.0)
        self._latest = replace(corrected, confidence={key: confidence.get(key, 0.5) for key in corrected.confidence})
        return self._latest

    def feed(self, mask: Mask) -> None:
        self._start(mask, given=False)
        self._feed_back(mask)

    def remove(self, ids: Iterable[int]) -> None:
        self.tracker.forget(gone := list(ids))
        self._propagator.remove(gone)

    def state_dict(self) -> dict[str, Any]:
        arrays = self._frame, self._history, self._latest.mask.astype(np.int32)
        return {
            "propagator": self._propagator.state_dict(),
            "tracker": self.tracker.state_dict(),
            "arrays": [None if array is None else torch.tensor(array) for array in arrays],
            "confidence": dict(self._latest.confidence),
            "fed": sorted(self._fed),
            "fruit_size": self._fruit_size,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._propagator.load_state_dict(state["propagator"])
        self.tracker.load_state_dict(state["tracker"])
        frame, history, mask = (None if array is None else array.numpy().copy() for array in state["arrays"])
        assert mask is not None
        self._frame, self._history, self._fed = frame, history, set(state["fed"])
        self._latest, self._fruit_size = Prediction(mask, dict(state["confidence"])), state["fruit_size"]

    def _name(self, frame: Frame, found: Detections, propagated: Mask) -> Mask:
        """The detections' pixels under lasting ids."""
        assert found.mask is not None
        marked = [track.id for track in self.tracker.tracks.values() if track.given]
        users = _claim(found.mask, propagated * np.isin(propagated, marked)) if marked else np.zeros_like(propagated)
        claimed, free = cut_outlines(users), cut_outlines(found.mask * (users == 0))
        # Each of the user's objects has the class of a detection that it lies on.
        under = [int(np.median(found.mask[users == key])) for key in claimed] if found.classes else []
        detections = Detections(
            np.array([outline.box for outline in (*claimed.values(), *free.values())], float).reshape(-1, 4),
            np.r_[np.ones(len(claimed)), found.scores[[key - 1 for key in free]]],
            [found.classes[key - 1] if key else "" for key in [*under, *free]] if found.classes else (),
        )
        ids = self.tracker.update(frame, detections, dict(enumerate(claimed)))
        if self.tracker.next_id > MAX_ID:
            raise VosError(f"the video needs more than {MAX_ID:,} ids", "Count it in parts, with --start and --end.")
        names = np.zeros(len(found) + 1, np.uint16)
        names[list(free)] = ids[len(claimed) :]
        named = np.where(users > 0, users, names[found.mask])
        # A sliver with no centre is no detection, but it is fruit, and the propagator may know whose.
        return np.where(named > 0, named, propagated * np.isin(propagated, self.tracker.scene.estimates["id"]))

    def _start(self, mask: Mask, *, given: bool) -> None:
        assert self._frame is not None, "step comes first"
        outlines = cut_outlines(mask)
        self.tracker.mark(self._frame, {key: outline.box for key, outline in outlines.items()}, given=given)

    def _feed_back(self, mask: Mask) -> None:
        self._propagator.feed(mask)
        given = (track.id for track in self.tracker.tracks.values() if track.given)
        followed = {*self.tracker.scene.estimates["id"].tolist(), *given}
        self._fed.update(ids_in(mask))
        if lost := self._fed - followed:
            self._propagator.remove(sorted(lost))
            self._fed -= lost


def _claim(detections: Mask, users: Mask) -> Mask:
    """The user's objects, grown to fill the detections that they mostly cover. They are never split or joined."""
    claimed = np.where(detections == 0, users, 0)
    for left, top, pixels in cut_outlines(detections).values():
        window = slice(top, top + len(pixels)), slice(left, left + pixels.shape[1])
        owners = users[window] * pixels
        if 2 * np.count_nonzero(owners) >= np.count_nonzero(pixels):
            _, nearest = cv2.distanceTransformWithLabels(
                (owners == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
            )
            claimed[window][pixels] = owners[owners > 0][nearest[pixels] - 1]
    return claimed
