"""Counting a stream of frames: detect now and then, and carry the fruit by flow in between."""

import collections
import math
from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from vos.core.errors import VosError
from vos.core.protocols import Detector
from vos.core.settings.fuse import CountSettings
from vos.core.types import Detections, Frame, PathArg
from vos.io.images import as_frame
from vos.track.tracker import MIN_SECONDS, BoxTracker
from vos.track.tracks import Outline, Tracks, cut_outlines
from vos.vision.boxes import centres, sides
from vos.vision.motion import FrameFeatures

if TYPE_CHECKING:
    from vos.segment.model import FrameModel

OWN_SCORE, OTHERS_SCORE = 0.5, 0.25
"""The default `min_score` for a frame model, whose scores are calibrated, and for any other detector."""
DETECT_EVERY = 0.06
"""Seconds between a frame model's looks, by default."""
REFOCUS = 0.25
"""Seconds for which it keeps a scale. Kept for longer, the count depends on which way the camera came."""


class Counter:
    """Tracks and counts the fruit of one video or live stream, in bounded memory.

        counter = vos.Counter("runs/apples")
        for frame, seconds in camera:
            tracks = counter.step(frame, seconds)
        print(counter.count)

    `detector` is a frame model or its run folder; or any callable from an (H, W, 3) RGB frame to `Detections`, or to
    rows of left, top, right, bottom and optionally score and class; or None, if `step` is given the detections.
    `values` are `min_score`, `min_frames`, `detect_every` and `classes`, as in `vos run`.
    """

    def __init__(self, detector: "PathArg | FrameModel | Callable[[Frame], Any] | None" = None, **values: Any) -> None:
        settings = CountSettings.load(**values)
        if isinstance(detector, str | PathLike):
            from vos.segment.model import FrameModel  # Other detectors need no torch.

            detector = FrameModel(detector)
        given: Any = detector
        is_own = hasattr(given, "was_trained_on")
        self._model = given
        self._detect: Detector | None = self._look if is_own else given
        if not (self._detect is None or callable(self._detect)):
            remedy = "Give a frame model's run folder, or a function from a frame to detections."
            raise VosError(f"a {type(detector).__name__} is not a detector", remedy)
        self._every = DETECT_EVERY * is_own if settings.detect_every is None else settings.detect_every
        self._min_score = (OWN_SCORE if is_own else OTHERS_SCORE) if settings.min_score is None else settings.min_score
        self._min_frames, self._classes = settings.min_frames, settings.classes
        self.reset()

    def reset(self) -> None:
        """Forget the video."""
        self.tracker = BoxTracker(min_score=self._min_score, min_frames=self._min_frames)
        self._focus: tuple[float, float] | None = None
        self._latest: dict[int, tuple[float, Outline | None]] = {}

    @property
    def count(self) -> int:
        """The distinct fruit so far. It can fall, as when two tracks turn out to be one fruit."""
        return len(self.tracker.counted())

    @property
    def counts(self) -> dict[str, int]:
        """The same by class name, which is "" if the detector has no classes."""
        return dict(collections.Counter(track.class_name for track in self.tracker.counted()))

    @property
    def cuts(self) -> list[int]:
        """The steps, from 0, at which the picture had nothing in common with what came before."""
        return list(self.tracker.scene.cuts)

    def step(self, frame: Frame, seconds: float, detections: Any = None) -> Tracks:
        """Take the next (H, W, 3) RGB frame and its time. Returns the fruit in it, also those that do not count yet."""
        frame, tracker, scene = as_frame(frame), self.tracker, self.tracker.scene
        if scene.picture is not None and scene.picture.size.tolist() != list(frame.shape[1::-1]):
            raise VosError("the frames change size", "Scale them to one size, or start another Counter.")
        if not math.isfinite(seconds) or (scene.frame >= 0 and seconds <= scene.seconds):
            problem = f"a frame at {seconds} s follows one at {scene.seconds} s"
            raise VosError(problem, "Give each frame's time in seconds, rising, such as its number / fps.")
        if detections is None and self._detect is None:
            raise VosError("the counter has no detector", "Give one to Counter, or give step the detections.")
        found = None if detections is None else as_detections(detections, frame)
        continues = tracker.predict(FrameFeatures.of(frame), float(seconds))
        is_due = not continues or tracker.unspent * MIN_SECONDS >= 0.99 * self._every  # Travel counts as time.
        if found is None and self._detect is not None and is_due:
            found = as_detections(self._detect(frame), frame)
        if found is not None:
            found = found.only(self._classes)
            outlines = {} if found.mask is None else cut_outlines(found.mask)
            ids = enumerate(tracker.update(frame, found))
            self._latest = {key: (float(found.scores[n]), outlines.get(n + 1)) for n, key in ids if key}
        return self._tracks(frame.shape[0], frame.shape[1], carried=found is None)

    def state_dict(self) -> dict[str, Any]:
        """All that is needed to go on with the same results, as plain Python values."""
        latest = {key: (score, o and (*o[:2], o.pixels.tolist())) for key, (score, o) in self._latest.items()}
        return {"tracker": self.tracker.state_dict(), "latest": latest, "focus": self._focus}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.tracker.load_state_dict(state["tracker"])
        self._focus, latest = state["focus"], state["latest"].items()
        self._latest = {key: (score, o and Outline(o[0], o[1], np.array(o[2]))) for key, (score, o) in latest}

    def _look(self, frame: Frame) -> Detections:
        """Our own model starts from the last look's scale, which spares it a second look."""
        period = self.tracker.scene.seconds // REFOCUS
        maps = self._model.maps(frame, start=self._focus[1] if self._focus and self._focus[0] == period else None)
        self._focus = period, maps.fruit_size
        found: Detections = maps.for_tracking().detections()
        return found

    def _tracks(self, height: int, width: int, *, carried: bool) -> Tracks:
        estimates = self.tracker.scene.shown()
        if carried:
            estimates = estimates[(sides(estimates["box"].clip(0, [width, height] * 2)) >= 1).all(1)]
        ids, boxes = estimates["id"].tolist(), estimates["box"]
        outlines = [self._latest[key][1] for key in ids]
        if carried:
            outlines = [each and _centred(each, *middle) for each, middle in zip(outlines, centres(boxes), strict=True)]
            boxes = boxes.clip(0, [width, height] * 2)
        scores = np.array([self._latest[key][0] for key in ids], float)
        classes = [self.tracker.tracks[key].class_name for key in ids]
        return Tracks(np.array(ids, np.int64), boxes.copy(), scores, classes, outlines, (height, width))


def as_detections(found: Any, frame: Frame) -> Detections:
    """Checked, from `Detections` or from rows of left, top, right, bottom and optionally score and class."""
    remedy = "Give vos.Detections, or rows of left, top, right, bottom and optionally score and class."
    try:
        if not isinstance(found, Detections):
            rows = [list(row) for row in (found.tolist() if hasattr(found, "tolist") else found)]
            names = [f"{row[5]:g}" if isinstance(row[5], float) else str(row[5]) for row in rows if len(row) > 5]
            found = Detections([r[:4] for r in rows], [r[4] if len(r) > 4 else 1 for r in rows], names)  # type: ignore[arg-type]
        boxes = np.array(found.boxes, float).reshape(len(found), 4)
        scores = np.array(found.scores, float).reshape(len(found))
    except (TypeError, ValueError) as error:
        raise VosError(f"the detections are not boxes ({error})", remedy) from error
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()) or (sides(boxes) < 0).any():
        raise VosError("a detection is not finite, or ends before it starts", remedy)
    if len(found.classes) not in (0, len(found)) or (found.mask is not None and found.mask.shape != frame.shape[:2]):
        raise VosError("the detections' classes or mask do not fit their boxes or frame", remedy)
    return Detections(boxes, scores, found.classes, found.mask)


def _centred(outline: Outline, x: float, y: float) -> Outline:
    height, width = outline.pixels.shape
    return Outline(round(x - width / 2), round(y - height / 2), outline.pixels)
