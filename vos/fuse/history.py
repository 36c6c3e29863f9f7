"""What earlier frames said about each place, carried along by the motion."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Evidence, Frame, Prediction, Probability
from vos.vision.motion import FLOW_PIXELS, Motion
from vos.vision.scaling import shrink

FORGETTING = 0.2
MISMATCH = 8
"""A place is half forgotten where its colour changed by this much: something has moved in front, or away."""

History = NDArray[np.float32]
"""(h, w, 3): the model's running mean; whether a mask covered the place; how well the last frame showed it."""


def begin(static: Probability) -> History:
    scale = min(1.0, math.sqrt(FLOW_PIXELS / static.size))
    fresh = shrink(static, [max(1, round(side * scale)) for side in static.shape[::-1]])
    return np.dstack([fresh, np.zeros_like(fresh), np.zeros_like(fresh)])


def advance(history: History, motion: Motion, before: Frame, frame: Frame, static: Probability) -> History:
    """Bring the history to a new frame. `motion` is from the frame `before` to that one."""
    size = history.shape[1::-1]
    then, now = (shrink(picture, size) for picture in (before, frame))
    (carried, seen), inside = motion.warp(history, then)
    change = cv2.boxFilter(cv2.transform(cv2.absdiff(seen, now), np.full((1, 3), 1 / 3)), cv2.CV_32F, (5, 5))
    same = inside / (1 + np.square(np.square(change / MISMATCH)))
    fresh = shrink(static, size)
    return np.dstack([fresh + (1 - FORGETTING) * same * (carried[..., 0] - fresh), carried[..., 1] * inside, same])


def gather(frame: Frame, static: Probability, history: History, tracked: Prediction) -> Evidence:
    size = frame.shape[1::-1]
    confidence = np.zeros(int(tracked.mask.max()) + 1, np.float32)
    confidence[list(tracked.confidence)] = list(tracked.confidence.values())
    temporal = (tracked.mask > 0).astype(np.float32) if tracked.foreground is None else tracked.foreground
    mean, given, same, temporal = (np.asarray(cv2.resize(part, size)) for part in (*cv2.split(history), temporal))
    # Propagation has nothing to say of a place that neither the user's mask nor the last frame showed.
    temporal = static + np.maximum(given, same) * (temporal - static)
    return Evidence(frame, static, mean, temporal, confidence[tracked.mask], given)
