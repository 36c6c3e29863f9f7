"""When and how far from its box SAM 2 looks for an object, and how what it finds moves the box."""

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes, Size
from vos.vision.boxes import common_shift, grown, moved
from vos.vision.estimates import Estimates, Floats

SHRINK = 0.25
"""How fast the box closes in on the visible part. Slowly, as the rest is often just behind a leaf."""
NUDGE = 0.3
"""How far the box moves toward a doubtful sighting."""
COVERED = 0.005
"""The error that a window's margin covers anyway, in sides of the frame."""
EAGER_SECONDS, SEARCH_EVERY = 1.0, 3
"""A lost object is looked for on every frame at first, then less often."""


def uncovered(errors: Floats, size: Size) -> Floats:
    """The part of these errors, in pixels, for which a window must grow."""
    return np.asarray((errors - COVERED * max(size)).clip(0))


def is_due(estimates: Estimates, slacks: Floats, time: int, size: Size) -> NDArray[np.bool_]:
    """Which objects to look for on this frame, given that each may be `slacks` pixels from its box."""
    reach = grown(estimates["box"], slacks)
    in_picture = ((reach[:, 2:] > 0) & (reach[:, :2] < size[::-1])).all(1)
    return np.asarray(in_picture & ((estimates["unseen"] <= EAGER_SECONDS) | (time % SEARCH_EVERY == 0)))


def confirmed(expected: Boxes, found: Boxes) -> Boxes:
    """The box after a sure find. It keeps most of what has just been hidden."""
    carried = moved(expected, common_shift(expected, found))
    hull = np.concatenate([np.minimum(found[:2], carried[:2]), np.maximum(found[2:], carried[2:])])
    return np.asarray(hull + SHRINK * (found - hull))


def glimpsed(expected: Boxes, found: Boxes) -> Boxes:
    """The box after a doubtful find. It edges toward that, without growing."""
    return moved(expected, NUDGE * (np.minimum(found[:2] - expected[:2], 0) + np.maximum(found[2:] - expected[2:], 0)))
