"""Tracking again from a corrected frame, without the cost of the frames before it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vos.core.protocols import Tracker
from vos.core.types import Frame, Mask, Prediction
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.propagate.plan import Plan, ids_in
from vos.propagate.schedule import Schedule, _Step

RUN_UP_SECONDS, _STRIDE_SECONDS = 2.0, 0.2


class Retrack(Schedule):
    """A forward plan whose masks before `start` are `known`.

    The tracker's memory is rebuilt from the marked frames, each object's last sighting and a sparse run-up. Starting
    from the last mask alone would make that mask's faults the objects' anchors.
    """

    def __init__(
        self, tracker: Tracker, video: Video, plan: Plan, spool: Path, *, known: PredictionFolder, start: int
    ) -> None:
        self._known, self._start = known, start
        earlier = range(start - 1, min(plan.masks) - 1, -max(1, round(_STRIDE_SECONDS * video.fps)))
        run_up = [index for index in earlier if index >= start - round(RUN_UP_SECONDS * video.fps) - 1]
        marks = [index for index in sorted(plan.masks) if index < start]
        last_seen: dict[int, int] = {}
        wanted = {object_id for index in marks for object_id in ids_in(known.load(index).mask)}
        for index in sorted({*earlier, *marks}, reverse=True):
            if wanted <= last_seen.keys():
                break
            last_seen = dict.fromkeys(ids_in(known.load(index).mask), index) | last_seen
        self._ids = [
            object_id
            for object_id, seen in last_seen.items()
            if not any(seen < index < start and object_id in ids for index, ids in plan.remove.items())
        ]
        marked = (index for index in marks if self._recalled(index)[plan.masks[index] > 0].any())
        self._replayed = {*run_up, *marked, *(last_seen[object_id] for object_id in self._ids)}
        super().__init__(tracker, video, plan, spool)

    def _lay_out(self) -> list[_Step]:
        skipped = set(range(self._start)) - self._replayed
        return [_Step("idle", step.position) if step.position in skipped else step for step in super()._lay_out()]

    def _step_out(self, index: int, frame: Frame) -> Prediction | None:
        if index >= self._start:
            return super()._step_out(index, frame)
        mask, prediction = self._recalled(index), self._tracker.step(frame)
        if self._born or index not in self._plan.masks:
            self._tracker.feed(mask)
        if index in self._plan.masks and (given := mask * (self._plan.masks[index] > 0)).any():
            self._tracker.correct(given)
        self._born = dict.fromkeys(ids_in(mask), index) | self._born
        return replace(prediction, index=index)

    def _recalled(self, index: int) -> Mask:
        mask = self._known.load(index).mask
        return mask * np.isin(mask, self._ids)
