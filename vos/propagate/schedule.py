"""The order in which a tracker sees a video's frames, masks and removals."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from vos.core.protocols import Tracker
from vos.core.types import Frame, Mask, Prediction
from vos.io.background import read_ahead
from vos.io.masks.ids import as_ids
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.propagate.plan import Plan, ids_in, lay_over
from vos.propagate.relink import relink


class _Step(NamedTuple):
    leg: Literal["idle", "out", "back"]
    position: int


class Schedule:
    """Runs a plan in steps, and can be saved and restored between any two.

    Going both ways is a leg out, from the first mask to the end, and a leg back to frame 0, which adds each object to
    the frames before its own first mask. Frames that both legs cross wait in the folder `spool`, not in memory.
    """

    def __init__(self, tracker: Tracker, video: Video, plan: Plan, spool: Path) -> None:
        self._tracker, self._video, self._plan = tracker, video, plan
        self._highest = max(plan.check(video), default=0)
        self._spool = PredictionFolder(spool, video.frame_names)
        self._first, self._last = min(plan.masks, default=0), max(plan.masks, default=len(video) - 1)
        if plan.from_start:
            self._first, self._last = 0, len(video) - 1
        self._turns_back = plan.direction == "both" and bool(plan.masks) and self._last > 0
        self._steps = self._lay_out()
        self._born: dict[int, int] = {}  # Each id's first frame on the leg out.
        self.done = 0
        tracker.reset()

    def __len__(self) -> int:
        return len(self._steps)

    def run(self) -> Generator[Prediction | None, None, None]:
        """Take the remaining steps. Each gives a frame's final prediction, or None if the other leg will give it."""
        steps = self._steps[self.done :]
        with closing(read_ahead(self._video.read(index for leg, index in steps if leg != "idle"))) as frames:
            for leg, index in steps:
                prediction: Prediction | None
                if leg == "idle":
                    prediction = Prediction(np.zeros(self._video.size, np.uint8), index=index)
                else:
                    prediction = (self._step_out if leg == "out" else self._step_back)(index, next(frames))
                self.done += 1
                yield prediction

    def state_dict(self) -> dict[str, Any]:
        return {"done": self.done, "born": dict(self._born), "tracker": self._tracker.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._tracker.load_state_dict(state["tracker"])
        self.done, self._born = state["done"], dict(state["born"])

    def _lay_out(self) -> list[_Step]:
        forward = range(len(self._video))
        if self._plan.direction == "backward":
            return [_Step("idle" if index > self._last else "out", index) for index in reversed(forward)]
        if not self._turns_back:
            return [_Step("idle" if index < self._first else "out", index) for index in forward]
        back = [_Step("back", index) for index in range(self._last, -1, -1)]
        return [_Step("out", index) for index in forward[self._first :]] + back

    def _step_out(self, index: int, frame: Frame) -> Prediction | None:
        removed = list(self._plan.remove.get(index, ()))
        if known := [object_id for object_id in removed if object_id in self._born]:
            self._tracker.remove(known)
        if index not in self._plan.masks:
            prediction = self._tracker.step(frame)
        else:
            prediction = self._apply(index, frame, as_ids(self._plan.masks[index]), removed)
        for object_id in prediction.confidence:
            self._born.setdefault(int(object_id), index)
        prediction = replace(prediction, index=index)
        if self._turns_back and index <= self._last:
            self._spool.save(prediction)
        return None if self._turns_back and index < self._last else prediction

    def _apply(self, index: int, frame: Frame, mask: Mask, removed: list[int]) -> Prediction:
        if not self._born:
            return self._tracker.step(frame, _without(mask, removed))
        predicted = self._tracker.step(frame)
        if index in self._plan.unlinked:
            mask = relink(mask, predicted.mask, max(self._highest, *self._born, *predicted.confidence) + 1)
        mask = _without(mask, removed if self._plan.corrections else [*removed, *self._born])
        return self._tracker.correct(mask) if mask.any() else predicted

    def _step_back(self, index: int, frame: Frame) -> Prediction | None:
        out = self._spool.load(index) if index >= self._first else None
        late = [object_id for object_id, born in self._born.items() if born > index]
        if index == self._last:
            self._tracker.reset()
        if removed := [object_id for object_id in self._plan.remove.get(index, ()) if object_id in late]:
            self._tracker.remove(removed)
        if late or index in self._born.values():  # Else nothing starts here or later, and there is nothing to carry.
            given = out.mask if out is not None and index in self._plan.masks else None
            back = replace(self._tracker.step(frame, given), index=index)
            out = back if out is None else _merge(out, back, late)
        if index == self._last:
            return None
        return out or Prediction(np.zeros(self._video.size, np.uint8), index=index)


def _without(mask: Mask, ids: list[int]) -> Mask:
    return np.where(np.isin(mask, ids), 0, mask) if ids else mask


def _merge(out: Prediction, back: Prediction, late: list[int]) -> Prediction:
    """Add the objects that start later to the places that the leg out left empty."""
    mask = lay_over(out.mask, back.mask, kept=late)
    confidence = back.confidence | out.confidence
    return Prediction(mask, {object_id: confidence[object_id] for object_id in ids_in(mask)}, index=out.index)
