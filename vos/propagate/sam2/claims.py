"""From each object's own mask to one picture in which no two objects share a pixel.

When a fruit is hidden, SAM 2 tends to settle on the leaf or the next fruit, and then to remember that. So a mask must
lie where its object should be, and only a mask beyond doubt is learnt from.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from vos.core.types import Mask, Probability, Size
from vos.propagate.sam2.windows import Box, Window, side
from vos.vision.boxes import grown

SHOWN_PRESENCE = -1.0
SURE_PRESENCE, SURE_QUALITY = 4.0, 0.5
CERTAIN_PRESENCE, CERTAIN_QUALITY = 7.0, 0.8
"""With these, an object seen on the last frame may be anywhere in its window."""
PAD_OF_OBJECT, PAD_OF_FRAME = 0.1, 0.005
SHOWN_INSIDE, SURE_INSIDE = 0.15, 0.5
"""The share of a blob, and of the whole mask, that must lie in the padded box."""
SURE_WON = 0.6
"""The share of its pixels that a mask must keep against the others."""


class Claim(NamedTuple):
    """What SAM 2 found for one object, and where the object was expected."""

    id: int
    window: Window
    logits: NDArray[np.float32]
    """The window's, at the frame's resolution."""
    quality: float
    presence: float
    box: Box
    was_seen: bool
    """On the frame before."""
    stray: float
    roam: float
    """How many pixels the box may be out: by sway and the flow's error, and by the object's own motion."""


def share_out(claims: Sequence[Claim], size: Size) -> tuple[Mask, Probability, set[int]]:
    """Return the ids, the chance of any object, and the ids whose masks are in doubt."""
    mask, best = np.zeros(size, np.uint16), np.full(size, -np.inf, np.float32)
    sure_areas = {}
    for claim in claims:
        if claim.presence < SHOWN_PRESENCE:
            continue
        logits, sure = _in_place(claim, size)
        if sure:
            sure_areas[claim.id] = np.count_nonzero(logits > 0)
        area = claim.window.pixels
        mask[area][logits > np.maximum(best[area], 0)] = claim.id
        np.maximum(best[area], logits, out=best[area])
    won = {claim.id: np.count_nonzero(mask[claim.window.pixels] == claim.id) for claim in claims}
    return mask, expit(best), {key for key, area in won.items() if area < SURE_WON * sure_areas.get(key, np.inf)}


def _in_place(claim: Claim, size: Size) -> tuple[NDArray[np.float32], bool]:
    """The logits without the blobs that lie elsewhere, and whether the mask is beyond doubt."""
    if claim.presence > CERTAIN_PRESENCE and claim.quality > CERTAIN_QUALITY and claim.was_seen:
        return claim.logits, True
    sure = claim.presence > SURE_PRESENCE and claim.quality > SURE_QUALITY
    pad = PAD_OF_FRAME * max(size) + PAD_OF_OBJECT * side(claim.box)
    pad += claim.stray / 2 + sure * 2 * claim.roam
    left, top, right, bottom = np.rint(grown(claim.box, pad) - np.tile(claim.window.origin, 2)).astype(int).clip(0)
    count, blobs = cv2.connectedComponents((claim.logits > 0).view(np.uint8))
    areas, inside = (np.bincount(part.ravel(), minlength=count) for part in (blobs, blobs[top:bottom, left:right]))
    logits = np.where((inside >= SHOWN_INSIDE * areas)[blobs], claim.logits, -np.abs(claim.logits))
    return logits, sure and bool(inside[1:].sum() > SURE_INSIDE * areas[1:].sum())
