"""Block matching over the whole picture: coarse correspondence at any displacement."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vos.vision.scaling import shrink

Floats = NDArray[np.float32]

PIXELS = 6400
"""The size of the thumbnail that is searched."""
SIDE, STEP = 8, 4
"""A block's side and the spacing of the blocks, in thumbnail pixels."""
SUPPORT = 1.5
"""How many blocks away a neighbour still has a say in a block's shift."""
CHANCE = 0.35
"""The correlation that an unrelated place reaches. A shift that leaves the picture scores this."""
_CROSS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])


class Matches(NamedTuple):
    """A grid of blocks in the first picture. Lengths are in thumbnail pixels."""

    shifts: Floats
    """(h, w, 2) x and y."""
    sure: NDArray[np.bool_]
    """(h, w): whether the block and its neighbours each found one shift alone. By chance, 1% do."""
    leaving: NDArray[np.bool_]
    """(h, w): whether the shift takes the block out of the picture."""
    textured: float
    """The share of the blocks that are not blank, in the picture that has more."""


def describe(grey: NDArray[np.uint8]) -> Floats:
    """(H, W, SIDE²): the block at each pixel of a thumbnail, as local contrast of at most unit length."""
    scale = math.sqrt(PIXELS / grey.size)
    size = [max(2 * SIDE, round(side * scale)) for side in grey.shape[::-1]]
    light = cv2.log(shrink(grey, size) + np.float32(20))
    contrast = cv2.GaussianBlur(light, (0, 0), 0.5) - cv2.GaussianBlur(light, (0, 0), 2)
    # Even out the contrast, or one bright edge decides a block's match alone.
    contrast /= np.sqrt(cv2.GaussianBlur(contrast**2, (0, 0), 1.5) + 1e-4)
    padded = cv2.copyMakeBorder(contrast, *[SIDE // 2 - 1, SIDE // 2] * 2, cv2.BORDER_CONSTANT)
    blocks = sliding_window_view(padded, (SIDE, SIDE)).reshape(*contrast.shape, -1)
    lengths = np.sqrt(cv2.boxFilter(padded**2, -1, (SIDE, SIDE), anchor=(0, 0), normalize=False) + 4)
    return np.asarray(blocks / lengths[: size[1], : size[0], None])


def match(first: Floats, second: Floats) -> Matches:
    """Every block proposes the shift of its best match, and then takes the proposal that suits its neighbours best.

    So the canopy and the ground each find their own shift, and a blank or hidden block goes with its surroundings.
    """
    height, width, _ = second.shape
    places, weights = _grid(height, width)
    x, y = places.reshape(-1, 2).T
    correlation = first[y, x] @ second.reshape(height * width, -1).T  # (blocks, H W)
    best_y, best_x = np.divmod(correlation.argmax(1), width)
    proposals = np.unique((best_x - x) + 1j * (best_y - y))
    dx, dy = proposals.real.astype(np.int32), proposals.imag.astype(np.int32)

    # A neighbour may be a pixel off a proposal, as under zoom, rotation or a change of depth.
    tolerant = cv2.dilate(correlation.reshape(-1, width), np.ones((3, 3), np.uint8)).reshape(-1, height, width)
    to_x, to_y, block = x[:, None] + dx, y[:, None] + dy, np.arange(len(x))[:, None]
    inside = (to_x >= 0) & (to_x < width) & (to_y >= 0) & (to_y < height)
    own = tolerant.reshape(len(x), -1)[block, np.where(inside, to_y * width + to_x, 0)]
    support = weights @ np.where(inside, np.maximum(own, CHANCE - 0.15), np.float32(CHANCE))  # (blocks, proposals)
    chosen = (support - 1e-4 * np.abs(proposals)).argmax(1)  # A blank picture stands still.
    sure = _agreeing(np.stack([best_x - x, best_y - y], 1).reshape(places.shape))
    if (anchors := np.flatnonzero(sure)).size:
        # A block that leaves with the nearest sure one can only have matched by chance.
        nearest = chosen[anchors[np.hypot(x[:, None] - x[anchors], y[:, None] - y[anchors]).argmin(1)]]
        chosen = np.where(inside[block[:, 0], nearest], chosen, nearest)
    shifts = np.stack([dx[chosen], dy[chosen]], 1).astype(np.float32)
    textured = max(float(np.mean(np.vecdot(each[y, x], each[y, x]) > 0.7)) for each in (first, second))
    return Matches(shifts.reshape(places.shape), sure, ~inside[block[:, 0], chosen].reshape(sure.shape), textured)


def worst_mismatch(first: Floats, second: Floats, flow: Floats) -> float:
    """How badly a dense (H, W, 2) flow matches its worst neighbourhood of blocks: 0 is alike, 0.75 unrelated."""
    height, width, _ = second.shape
    places, weights = _grid(height, width)
    scale = np.divide((width, height), flow.shape[1::-1])
    shifts = cv2.resize(flow, places.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) * scale
    targets = np.rint(places + shifts).astype(np.int32)
    inside = ((targets >= 0) & (targets < (width, height))).all(2)
    near = (targets[:, :, None] + _CROSS).clip(0, (width - 1, height - 1))
    ours, theirs = first[places[..., 1], places[..., 0], None], second[near[..., 1], near[..., 0]]
    energy = np.vecdot(ours, ours) + np.vecdot(theirs, theirs)
    gaps = (energy - 2 * np.vecdot(ours, theirs)).min(2) * inside
    return float((weights @ gaps.ravel() / (weights @ energy[..., 0].ravel() + 0.2)).max())


def _agreeing(shifts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which of (h, w, 2) independent matches share their shift with three blocks nearby that do not overlap them."""
    around = sliding_window_view(np.pad(shifts, ((2, 2), (2, 2), (0, 0)), constant_values=PIXELS), (5, 5), (0, 1))
    alike = np.abs(around - shifts[..., None, None]).max(2) <= 1
    return np.asarray(alike.sum((2, 3)) - alike[..., 1:4, 1:4].sum((2, 3)) >= 3)


@lru_cache(4)
def _grid(height: int, width: int) -> tuple[NDArray[np.int32], Floats]:
    """The blocks' (h, w, 2) centres, and the (h w, h w) weight of each as the other's neighbour."""
    counts = width // STEP, height // STEP
    axes = (((np.arange(n) + 0.5) * side / n).astype(np.int32) for n, side in zip(counts, (width, height), strict=True))
    places = np.stack(np.meshgrid(*axes), -1)
    flat = places.reshape(-1, 2) / (STEP * SUPPORT)
    weights = np.exp(-0.5 * np.square(flat[:, None] - flat).sum(2).clip(max=50))
    return places, (weights / weights.sum(1, keepdims=True)).astype(np.float32)
