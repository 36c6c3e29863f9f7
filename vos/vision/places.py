"""Place memory: keyframes that say which fruit were where, for when the camera comes back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes
from vos.vision.appearance import cut_templates
from vos.vision.boxes import centres, moved
from vos.vision.estimates import SLIP, Estimates, Floats, carry, from_bytes
from vos.vision.motion import FrameFeatures, Motion

SPACING = 0.2
"""Between keyframes, in pictures of travel."""
REACH = 1.5 * SPACING
"""A keyframe is consulted when the camera comes this near, and tracks are followed this far outside the picture."""
INTERVAL = 1.0
"""The most seconds between keyframes."""
RECENT = 6
"""How many of the latest keyframes are searched when the camera is lost."""
RECOGNISED = 0.08
"""The overlap with a keyframe that then shows it to be the same place."""
MOST_DRIFT = SPACING / 2
"""A keyframe that would move the camera by more pictures than this has matched a look-alike, such as the next plant."""
ALIKE = 0.3
"""The correlation of its surroundings that confirms a fruit's place."""
MOST_KEYFRAMES = 1500
"""About 80 MB, and 300 picture widths of row."""
Recalled = Iterator[tuple[int, Estimates]]
"""For each keyframe that matched, its frame and its estimates, placed in the present picture."""


@dataclass
class Keyframe:
    jpeg: bytes
    estimates: bytes
    pose: list[float]
    shot: int
    frame: int
    seconds: float
    consulted: bool = True
    """Whether the tracker has taken what it knows since the camera last came near."""
    tried: float = -math.inf
    """When that was last attempted, in seconds."""


@dataclass
class Places:
    """The camera's pose by dead reckoning, and the keyframes along its way."""

    keyframes: list[Keyframe]
    pose: list[float]
    """Its travel in x and y, in picture widths and heights, and the logarithm of its zoom."""
    shot: int = 0
    """The frame after the latest cut. Poses of different shots cannot be compared."""

    def advance(self, motion: Motion, boxes: Boxes, shifts: Floats, size: NDArray[np.int64]) -> tuple[float, float]:
        """Follow the camera. Returns how many pictures it travelled, and the factor by which the scene grew.

        Travel is that past the fruit, if any show at `boxes` and moved by `shifts`: a far background hardly moves.
        """
        shift, zoom = motion.camera()
        if len(boxes):
            shift = np.median(shifts - (zoom - 1) * (centres(boxes) - size / 2), axis=0) / size
        self.pose = np.add(self.pose, [*-shift, math.log(zoom)]).tolist()
        return math.hypot(*shift), zoom

    def remember(self, picture: FrameFeatures, frame: int, seconds: float, estimates: Estimates, *, now: bool) -> None:
        """Keep this view as a keyframe if one is due and a fruit was seen in it, or else `now`."""
        is_due = all(self._gap(k) > SPACING or abs(seconds - k.seconds) > INTERVAL for k in self.keyframes[-1:])
        if (is_due and not estimates["unseen"].all()) or (now and len(estimates)):
            # The new keyframe has all that the consulted ones knew of this place.
            older, recent = self.keyframes[-MOST_KEYFRAMES:-RECENT], self.keyframes[-RECENT:]
            kept = [each for each in older if not each.consulted or self._gap(each) > SPACING / 2]
            jpeg = cv2.imencode(".jpg", picture.grey, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
            self.keyframes = [*kept, *recent, Keyframe(jpeg, estimates.tobytes(), self.pose, self.shot, frame, seconds)]

    def revisit(self, picture: FrameFeatures, seconds: float) -> Recalled:
        """The keyframes that the camera has just come near."""
        if self.shot not in (shots := {keyframe.shot: keyframe for keyframe in self.keyframes}):
            # Nothing has been seen since a cut, so the camera may be back where one of the last two shots ended.
            for keyframe in list(shots.values())[-2:]:
                yield from self._consult(keyframe, picture, seconds, is_lost=True)
        for keyframe in self.keyframes:
            if (gap := self._gap(keyframe)) > 2 * SPACING:
                keyframe.consulted = False
            elif gap < REACH and not keyframe.consulted and abs(seconds - keyframe.tried) > INTERVAL / 4:
                keyframe.tried = seconds
                yield from self._consult(keyframe, picture, seconds)
                keyframe.consulted |= gap < SPACING / 4  # It will not be seen better than from here.

    def relocalise(self, picture: FrameFeatures, seconds: float) -> Recalled:
        """Those of the latest keyframes that show this place, wherever the camera was thought to be."""
        for keyframe in self.keyframes[-RECENT:]:
            yield from self._consult(keyframe, picture, seconds, is_lost=True)

    def has_left_a_shot(self) -> bool:
        """Whether fruit were seen in a later shot than the one that the camera is in."""
        return any(keyframe.shot > self.shot for keyframe in self.keyframes)

    def _consult(self, keyframe: Keyframe, picture: FrameFeatures, seconds: float, is_lost: bool = False) -> Recalled:
        grey = cv2.imdecode(np.frombuffer(keyframe.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        then = FrameFeatures(grey, picture.size.tolist())
        motion = Motion(then, picture)
        if not motion.is_cut and motion.overlap >= RECOGNISED * is_lost:
            reckoned, self.pose = self.pose, keyframe.pose
            estimates = from_bytes(keyframe.estimates)
            before, shown = estimates["box"].copy(), estimates["unseen"] == 0
            shifts = motion.around(before)
            _, zoom = self.advance(motion, before[shown], shifts[shown], picture.size)
            if not is_lost and math.dist(self.pose[:2], reckoned[:2]) > MOST_DRIFT:
                self.pose = reckoned
                return
            self.shot = keyframe.shot
            carry(estimates, shifts, zoom)
            estimates["variance"] += SLIP**2 * np.vecdot(shifts, shifts)
            estimates["variance"] += (estimates["speed"] * (seconds - keyframe.seconds)) ** 2
            estimates["unseen"] += np.finfo(float).eps  # Recalled, and not yet seen.
            # Near fruit may have left while the far background still matches. Flow then puts them anywhere.
            alike = np.vecdot(_surroundings(then, before), _surroundings(picture, estimates["box"])) > ALIKE
            is_placed = alike | (np.abs(centres(estimates["box"]) / picture.size - 0.5) > 0.5).any(1)
            keyframe.consulted = bool(alike[shown].sum() >= 0.75 * shown.sum())
            yield keyframe.frame, estimates[is_placed | keyframe.consulted]

    def _gap(self, keyframe: Keyframe) -> float:
        return math.dist(keyframe.pose, self.pose) if keyframe.shot == self.shot else math.inf


def _surroundings(picture: FrameFeatures, boxes: Boxes) -> NDArray[np.float32]:
    scale = np.tile(picture.grey.shape[::-1] / picture.size, 2)
    blurred = cv2.cvtColor(cv2.blur(picture.grey, (3, 3)), cv2.COLOR_GRAY2RGB)
    return cut_templates(blurred, moved(boxes, np.zeros(2), 2) * scale)
