"""The first pass of `vos run`: every track, confirmed or not, frame by frame into scratch files."""

from collections.abc import Collection, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from vos.core.types import Detections, Prediction
from vos.io.atomic import atomic
from vos.io.background import read_ahead
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.track.counter import Counter
from vos.track.tracks import Outline, Tracks, cut_outlines

_NO_MASK = np.zeros((0, 0), np.uint8)


@dataclass(frozen=True)
class _Tracked(Prediction):
    """A prediction with tracks in place of a mask, which is drawn only once the ids are final."""

    tracks: Tracks = field(kw_only=True)


class CounterSteps:
    """A `Counter`'s pass through the frames of `order`. `detections` go by position in the whole video."""

    def __init__(
        self, counter: Counter, video: Video, order: range, detections: Mapping[int, Detections] | None
    ) -> None:
        self._counter, self._video, self._order, self._detections = counter, video, order, detections
        self.done = 0
        counter.reset()

    def __len__(self) -> int:
        return len(self._order)

    def run(self) -> Generator[Prediction, None, None]:
        video, rest = self._video, self._order[self.done :]
        with closing(read_ahead(video.read(rest))) as frames:
            for index, frame in zip(rest, frames, strict=True):
                found = None if self._detections is None else self._detections.get(video.positions[index], ())
                tracks = self._counter.step(frame, video.times[index] * self._order.step, found)
                self.done += 1
                yield _Tracked(_NO_MASK, index=index, tracks=tracks)

    def state_dict(self) -> dict[str, Any]:
        return {"done": self.done, "counter": self._counter.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.done = state["done"]
        self._counter.load_state_dict(state["counter"])


class RawTracks(PredictionFolder):
    """Each frame's ids, boxes, scores and outlines, which are far smaller and quicker than its mask."""

    def __init__(self, folder: Path, video: Video) -> None:
        self.paths, self._size = [folder / f"{index}.safetensors" for index in range(len(video))], video.size

    def rewind(self, pending: Collection[int]) -> None:
        """Delete the frames that will be tracked again: on a GPU they may get other ids the second time."""
        for index in pending:
            self.paths[index].unlink(missing_ok=True)

    def save(self, prediction: Prediction) -> None:
        tracks = prediction.tracks if isinstance(prediction, _Tracked) else _tracks_in(prediction)
        outlines = [outline or Outline(0, 0, _NO_MASK > 0) for outline in tracks.outlines]
        arrays: dict[str, Any] = {
            "ids": tracks.ids,
            "boxes": tracks.boxes,
            "scores": tracks.scores,
            "windows": np.array([outline.box for outline in outlines], np.int32),
            "pixels": np.packbits(np.concatenate([np.zeros(0, bool), *(each.pixels.ravel() for each in outlines)])),
        }
        with atomic(self.paths[prediction.index]) as partial:
            partial.write_bytes(save(arrays))

    def read(self, index: int, classes: Mapping[int, str], ids: Mapping[int, int]) -> Tracks:
        """One frame's tracks, renumbered by `ids` and without those that it lacks. `classes` is by new id."""
        stored = load(self.paths[index].read_bytes())
        pixels, start = np.unpackbits(stored["pixels"]).view(bool), 0
        outlines: list[Outline | None] = []
        for left, top, right, bottom in stored["windows"].tolist():
            part = pixels[start : (start := start + (right - left) * (bottom - top))]
            outlines.append(Outline(left, top, part.reshape(bottom - top, right - left)) if part.size else None)
        new = np.array([ids.get(key, 0) for key in stored["ids"].tolist()], np.int64)
        kept: Sequence[int] = np.flatnonzero(new).tolist()
        names, shapes = [classes[key] for key in new[kept].tolist()], [outlines[number] for number in kept]
        return Tracks(new[kept], stored["boxes"][kept], stored["scores"][kept], names, shapes, self._size)


def _tracks_in(prediction: Prediction) -> Tracks:
    outlines, (height, width) = cut_outlines(prediction.mask), prediction.mask.shape
    boxes = np.array([outline.box for outline in outlines.values()], float).reshape(-1, 4)
    ids, scores = np.array(list(outlines), np.int64), np.array([prediction.confidence[key] for key in outlines], float)
    return Tracks(ids, boxes, scores, [""] * len(ids), list(outlines.values()), (height, width))
