"""The whole system as one tracker: frame model, propagation and fusion, with the result fed back."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from vos.core.protocols import Fuser, Tracker
from vos.core.types import Evidence, Frame, Mask, Prediction
from vos.fuse.fusers import WeightedMean
from vos.fuse.history import History, advance, begin, gather
from vos.fuse.identities import Identities
from vos.fuse.landmarks import Scene
from vos.io.masks.ids import as_ids
from vos.propagate.plan import ids_in
from vos.segment.instances import FruitMaps
from vos.segment.model import FrameModel
from vos.vision.motion import Motion
from vos.vision.regions import mean_within

SMALLEST = 0.05
"""In squared fruit widths. It is less than in a photo, since a speck must also last for several frames to count."""


class FusedTracker:
    """Implements `Tracker`, and needs no mask: it also starts the fruit that the frame model finds.

    New fruit are numbered from `first_id`, which must be above the ids of the masks that will be given.
    `on_rename` hears the old id, the new one and the number of steps so far, when a fruit turns out to have two.
    """

    def __init__(
        self,
        tracker: Tracker,
        model: FrameModel,
        fuser: Fuser,
        *,
        first_id: int = 1,
        on_rename: Callable[[int, int, int], None] = lambda old, new, steps: None,
    ) -> None:
        self._on_rename = on_rename
        # A network is trained on the mean's feedback. Fed its own, it comes to believe its own mistakes.
        self._mean = fuser if isinstance(fuser, WeightedMean) else WeightedMean()
        self._tracker, self._model, self._fuser, self._first_id = tracker, model, fuser, first_id
        self.reset()

    def reset(self) -> None:
        self._tracker.reset()
        self._identities = Identities(self._model.fruit_size, self._first_id)
        self._frame: Frame | None = None
        self._steps = 0
        self._history: History | None = None
        self._latest = Prediction(np.zeros((0, 0), np.uint8))
        self.evidence: Evidence | None = None
        """What the fuser was given for the latest frame."""

    def step(self, frame: Frame, mask: Mask | None = None, *, maps: FruitMaps | None = None) -> Prediction:
        """`maps` are the frame model's, if the caller has them."""
        before, self._frame = self._frame, frame.copy()
        maps = maps or self._model.maps(frame, turn=self._steps)
        self._steps += 1
        self._scene = Scene(frame, self._model.fruit_size)
        if before is None or self._history is None:
            back, self._history = None, begin(maps.probability)
        else:
            back = Motion(frame, before)
            self._history = advance(self._history, back, before, frame, maps.probability)
        if back is None and mask is not None:  # The user's first mask says what is fruit, and what is not.
            self._latest = self._tracker.step(frame)
            return self.correct(mask)
        tracked = self._tracker.step(frame)
        self.evidence = gather(frame, maps.probability, self._history, tracked)
        fused = mean = maps.probability
        if back is not None:
            self._identities.move(back)
            fused, mean = self._fuser(self.evidence), self._mean(self.evidence)
        either = np.maximum(fused, mean)
        named, twins = self._identities.assign(maps.instances(either, smallest=SMALLEST), tracked.mask, self._scene)
        # A sliver with no centre is no detection, but it is fruit, and the tracker may know whose.
        slivers = (either > 0.5) & (named == 0) & ~np.isin(tracked.mask, list(twins))
        named[slivers] = tracked.mask[slivers]
        for old, new in twins.items():
            self._rename(old, new)
        found = as_ids(named * (fused > 0.5))
        self._latest = Prediction(found, mean_within(found, fused), fused)
        self._tracker.feed(as_ids(named * (mean > 0.5)))
        self._note(named)
        return self._latest if mask is None else self.correct(mask)

    def correct(self, mask: Mask) -> Prediction:
        found, given = self._latest.mask, ids_in(mask)
        for old in set(ids_in(found * (mask > 0))).difference(given):
            over = np.bincount(mask[found == old])
            if old >= self._first_id and over.argmax():
                self._rename(old, int(over.argmax()))
        corrected = self._tracker.correct(mask)
        self._note(corrected.mask)
        if self._history is not None:
            self._history[..., 1] = 1
        confidence = self._latest.confidence | dict.fromkeys(given, 1.0)
        self._latest = replace(corrected, confidence={key: confidence.get(key, 0.5) for key in corrected.confidence})
        return self._latest

    def feed(self, mask: Mask) -> None:
        self._tracker.feed(mask)
        self._note(mask)

    def remove(self, ids: Iterable[int]) -> None:
        self._identities.forget(gone := list(ids))
        self._tracker.remove(gone)

    def state_dict(self) -> dict[str, Any]:
        arrays = [None if array is None else torch.tensor(array) for array in (self._frame, self._history)]
        return {
            "tracker": self._tracker.state_dict(),
            "identities": self._identities.state_dict(),
            "arrays": arrays,
            "steps": self._steps,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._tracker.load_state_dict(state["tracker"])
        self._steps = state["steps"]
        self._identities.load_state_dict(state["identities"])
        self._frame, self._history = (None if array is None else array.numpy() for array in state["arrays"])
        if self._frame is not None:
            self._scene = Scene(self._frame, self._model.fruit_size)

    def _rename(self, old: int, new: int) -> None:
        self.remove([old])
        self._on_rename(old, new, self._steps)

    def _note(self, mask: Mask) -> None:
        if lost := self._identities.note(mask, self._scene):
            self._tracker.remove(lost)
