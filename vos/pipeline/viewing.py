"""A video and its results, a frame at a time, for a viewer that steps and scrubs."""

import json
from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np

from vos.core.errors import VosError
from vos.core.types import Frame, Mask
from vos.io.masks import read_notes
from vos.io.video import Video
from vos.vision.regions import measure_regions

_CACHE_BYTES = 48 * 2**20
_MAX_DECODE_AHEAD = 12
"""A frame up to this far ahead is reached by decoding forward, not by seeking."""
_STEP_BACK = 16
"""Going backward means decoding from a keyframe, so this many frames are kept from each such pass."""


class FrameCursor:
    """Exact frames in any order, quickly where each is near the last. Memory does not grow with the video's length."""

    def __init__(self, video: Video) -> None:
        self.video = video
        self._frames: Iterator[Frame] = iter(())
        self._next = -_MAX_DECODE_AHEAD - 1
        self._latest: deque[tuple[int, Frame]] = deque(maxlen=4)
        self._jpegs: OrderedDict[tuple[int, int], bytes] = OrderedDict()
        self._lock = Lock()

    def frame(self, index: int) -> Frame:
        with self._lock:
            return self._decode(index)

    def jpeg(self, index: int, side: int, *, backward: bool = False) -> bytes:
        """A frame no larger than `side` on its long side. `backward` says that the frames before it come next."""
        if (cached := self._jpegs.get((index, side))) is not None:
            return cached
        with self._lock:
            if (index, side) not in self._jpegs:
                for position in range(max(0, index + 1 - _STEP_BACK) if backward else index, index + 1):
                    self._jpegs[position, side] = to_jpeg(self._decode(position), side)
            jpeg = self._jpegs[index, side]
            while sum(map(len, self._jpegs.values())) > _CACHE_BYTES:
                self._jpegs.popitem(last=False)
            return jpeg

    def _decode(self, index: int) -> Frame:
        if index not in dict(self._latest):
            position, self._next = self._next, -_MAX_DECODE_AHEAD - 1  # After a fault, the next read starts afresh.
            if not position <= index <= position + _MAX_DECODE_AHEAD:
                self._frames, position = self.video.read(range(index, len(self.video))), index
            for _ in range(index - position):
                next(self._frames)
            self._latest.append((index, next(self._frames)))
            self._next = index + 1
        return dict(self._latest)[index]


def to_jpeg(frame: Frame, side: int) -> bytes:
    if (scale := side / max(frame.shape)) < 1:
        size = max(1, round(frame.shape[1] * scale)), max(1, round(frame.shape[0] * scale))
        frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def trace_objects(mask: Mask) -> list[dict[str, Any]]:
    """Each object's `id`, `box`, and `rings`: its outlines and holes as x, y, x, y… along the pixels' edges."""
    objects = []
    for region in measure_regions(mask):
        left, top, right, bottom = region.box
        pixels = (mask[top:bottom, left:right] == region.id).view(np.uint8)
        # Contours run through pixel centres. Traced at twice the size and halved, they run along pixel edges.
        doubled = cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        rings = [((contour + 1) // 2 + (left, top)).ravel().tolist() for contour in contours]
        objects.append({"id": region.id, "box": [left, top, right, bottom], "rings": rings})
    return objects


class DoubtTrace:
    """How unsure the tracker was on each frame. Only masks that are new or changed are read again."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._known: dict[int, tuple[int, float]] = {}

    def read(self) -> list[float | None]:
        """From 0 to 1: 1 minus the lowest confidence of any object. None where there is no mask yet."""
        return [self._doubt(index, path) for index, path in enumerate(self._paths)]

    def _doubt(self, index: int, path: Path) -> float | None:
        try:
            stamp = path.lstat().st_mtime_ns
            if self._known.get(index, (None,))[0] != stamp:
                confidence = json.loads(read_notes(path).get("confidence", "{}"))
                self._known[index] = stamp, round(1 - min(confidence.values(), default=1), 2)
        except (OSError, VosError):  # A job may remove a mask at any moment.
            return None
        return self._known[index][1]
