"""What earlier frames said about each place, carried along by the motion."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Evidence, Frame, Prediction, Probability
from vos.nn.motion import Motion

FORGETTING = 0.2

History = NDArray[np.float32]
"""(H / 2, W / 2, 2): the frame model's running mean, and whether a given mask covered the place."""


def advance(history: History | None, back: Motion | None, static: Probability) -> History:
    """Bring the history to a new frame. `back` is the motion from that frame to the one before."""
    now = cv2.resize(static, [max(1, side // 2) for side in static.shape[::-1]], interpolation=cv2.INTER_AREA)
    fresh = np.dstack([now, np.zeros_like(now)])
    if history is None or back is None:
        return fresh
    carried, inside = back.pull(history)
    carried[..., 0] += FORGETTING * (now - carried[..., 0])
    return np.where(inside[..., None], carried, fresh)


def gather(frame: Frame, static: Probability, history: History, tracked: Prediction) -> Evidence:
    size = frame.shape[1::-1]
    confidence = np.zeros(int(tracked.mask.max()) + 1, np.float32)
    confidence[list(tracked.confidence)] = list(tracked.confidence.values())
    temporal = (tracked.mask > 0).astype(np.float32) if tracked.foreground is None else tracked.foreground
    mean, given, temporal = (np.asarray(cv2.resize(part, size)) for part in (*cv2.split(history), temporal))
    return Evidence(frame, static, mean, temporal, confidence[tracked.mask], given)
