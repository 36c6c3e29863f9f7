"""Template matching for objects that move far in one frame, where the flow often follows what lies behind them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vos.core.types import Frame
from vos.vision.estimates import Floats

SIDE = 16
"""A template's side, after scaling."""
CONTEXT = 1.3
"""Its side in the frame, in the object's sizes. The surroundings tell look-alikes apart."""
WIDE, NARROW = 0.7, 0.18
"""How far from a guess the first and the second search reach, as a share of the guessed shift."""
PULL = 0.15
"""The correlation that a place gives up for lying at the edge of a search."""
CHANCE = 0.5
"""The correlation that an unrelated place reaches."""
AGREEMENT = 0.25
"""The correlation that a place gains for moving as the neighbours do; more, the further off its rival lies."""
NEIGHBOURHOOD = 0.2
"""In the frame's longer sides."""


def match_templates(
    before: Frame, after: Frame, centres: Floats, sizes: Floats, guesses: Sequence[Floats]
) -> tuple[Floats, Floats]:
    """Each object's (K, 2) xy shift and its (K,) correlation, from its centre and width in `before`.

    Each is looked for widely round every one of the (K, 2) `guesses`, and then round the shift that its neighbours
    found. That second place is preferred, since a look-alike may match as well but seldom moves with the rest.
    """

    def search(guess: Floats, radius: float) -> Floats:
        return np.array([_find(before, after, *each, radius) for each in zip(centres, sizes, guess, strict=True)])

    tries = np.stack([search(guess, WIDE) for guess in guesses])  # (guesses, K, x y score)
    alone = tries[tries[..., 2].argmax(0), np.arange(len(centres))]
    common = shift_near(centres, centres, alone[:, :2], alone[:, 2], before.shape)
    together = search(common, NARROW)
    apart = np.linalg.norm(alone[:, :2] - common, axis=1) / (NARROW * np.linalg.norm(common, axis=1) + sizes)
    best = np.where((together[:, 2] + AGREEMENT * apart.clip(1) > alone[:, 2])[:, None], together, alone)
    return best[:, :2], best[:, 2]


def shift_near(points: Floats, centres: Floats, shifts: Floats, scores: Floats, shape: Sequence[int]) -> Floats:
    """At each of (N, 2) `points`, the weighted median of the `shifts` that were found with `scores` at `centres`."""
    distances = np.square(points[:, None] - centres).sum(2) / (NEIGHBOURHOOD * max(shape)) ** 2
    weights = (scores - CHANCE).clip(1e-3) / (1 + distances)
    return np.asarray(shifts[(weights @ np.linalg.norm(shifts[:, None] - shifts, axis=2)).argmin(1)])


def _find(
    before: Frame, after: Frame, centre: Floats, size: float, guess: Floats, radius: float
) -> tuple[float, float, float]:
    """The best x and y shift near `guess`, and its normalised colour correlation."""
    step = CONTEXT * size / SIDE
    margin = min(math.ceil((size / 2 + radius * math.hypot(*guess)) / step), 4 * SIDE)
    template, area = _cut(before, centre, step, SIDE), _cut(after, centre + guess, step, SIDE + 2 * margin)
    scores = cv2.matchTemplate(area, template, cv2.TM_CCOEFF_NORMED)
    offsets = np.arange(-margin, margin + 1)
    x, y = cv2.minMaxLoc(scores - PULL * (offsets[:, None] ** 2 + offsets**2) / margin**2)[3]
    return guess[0] + offsets[x] * step, guess[1] + offsets[y] * step, float(scores[y, x])


def _cut(frame: Frame, centre: Floats, step: float, side: int) -> Frame:
    """`side`² samples, `step` pixels apart, round `centre`."""
    to_frame = np.column_stack([np.eye(2) * step / 2, centre - 0.5 - (side - 0.5) * step / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(frame, to_frame, (2 * side, 2 * side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA))
