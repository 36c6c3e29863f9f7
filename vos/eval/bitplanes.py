"""J and F of a small frame with a few objects, as in DAVIS: each object is one bit of one picture.

One pass of OR over that picture then dilates every boundary at once. The cost follows the picture's area, so large
frames and many objects are left to `overlap` and `boundary`, whose cost follows the boundaries' length.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.eval.overlap import FrameScore, Ints, Overlap, pair_codes

_BITS = 16
_MOST_WORK = 5_000_000
"""Pixels times the tolerance. A whole 480p frame is 3.3 million."""
_Planes = NDArray[np.unsignedinteger[Any]]


def score_bitplanes(truth: Mask, predicted: Mask, radius: int, *, all_pairs: bool) -> FrameScore | None:
    """Score one frame, or return None if it has too many ids or pixels for this method."""
    if truth.size * radius > _MOST_WORK or int(truth.max()) + int(predicted.max()) > _BITS:
        return None
    true, found = (
        {number: pixels for number in range(1, mask.max() + 1) if (pixels := mask == number).any()}
        for mask in (truth, predicted)
    )
    lines = _boundaries([*true.values(), *found.values()], truth.shape, radius)
    places = np.flatnonzero(lines != 0)
    dilated = _dilated(lines, truth.shape[1] + radius, radius)
    bits = 1 << np.arange(len(true) + len(found), dtype=lines.dtype)[:, None]
    on_line, near_line = lines[places] & bits > 0, dilated[places] & bits > 0  # (K, N)
    lengths = [np.count_nonzero(line) for line in on_line]
    true_bits, found_bits = (
        {number: bit for bit, number in enumerate(side, first) if lengths[bit]}
        for side, first in ((true, 0), (found, len(true)))
    )
    f = {}
    for (true_id, first), (found_id, second) in product(true_bits.items(), found_bits.items()):
        if all_pairs or true_id == found_id:
            recall = np.count_nonzero(on_line[first] & near_line[second]) / lengths[first]
            precision = np.count_nonzero(on_line[second] & near_line[first]) / lengths[second]
            f[true_id, found_id] = recall and 2 * precision * recall / (precision + recall)
    overlap = _overlap(true, found, truth.size)
    return FrameScore(overlap, _ints(true_bits), _ints(found_bits), _codes(f), np.array([*f.values()], float))


def _ints(values: Any) -> Ints:
    return np.array([*values], np.int64)


def _codes(pairs: Any) -> Ints:
    return pair_codes(*_ints(pairs).reshape(-1, 2).T)


def _overlap(true: dict[int, NDArray[np.bool_]], found: dict[int, NDArray[np.bool_]], pixels: int) -> Overlap:
    true_areas, found_areas = ({key: np.count_nonzero(each) for key, each in side.items()} for side in (true, found))
    shared = {(a, b): area for a, b in product(true, found) if (area := np.count_nonzero(true[a] & found[b]))}
    iou = [area / (true_areas[a] + found_areas[b] - area) for (a, b), area in shared.items()]
    right = sum(shared.values())
    missed, extra = sum(true_areas.values()) - right, sum(found_areas.values()) - right
    confusion = _ints([[pixels - right - missed - extra, extra], [missed, right]])
    return Overlap(_ints(true), _ints(found), _codes(shared), np.array(iou, float), confusion)


def _boundaries(objects: Sequence[NDArray[np.bool_]], size: tuple[int, ...], margin: int) -> _Planes:
    """Bit k is set on object k's boundary. The rows are joined end to end, with `margin` empty pixels after each."""
    planes = np.zeros(size, np.uint8 if len(objects) <= 8 else np.uint16)
    for pixels in reversed(objects):
        planes += planes
        planes += pixels.view(np.uint8)
    lines = np.zeros((size[0], size[1] + margin), planes.dtype)
    across, down = planes[:, :-1] ^ planes[:, 1:], planes[:-1] ^ planes[1:]
    lines[:-1, : size[1]] = down
    lines[:, : size[1] - 1] |= across
    lines[:-1, : size[1] - 1] |= across[1:]
    return lines.ravel()


def _dilated(lines: _Planes, row: int, radius: int) -> _Planes:
    """Dilate by a disc, row by row: each row of the disc is a horizontal dilation shifted up and down."""
    widened, dilated, reach = lines.copy(), np.zeros_like(lines), 0
    for dy in range(radius, -1, -1):
        while reach < math.isqrt(radius**2 - dy**2):
            reach += 1
            widened[reach:] |= lines[:-reach]
            widened[:-reach] |= lines[reach:]
        dilated[dy * row :] |= widened[: -dy * row or None]
        dilated[: -dy * row or None] |= widened[dy * row :]
    return dilated
