"""Runs a network over a picture of any size, in overlapping tiles that fade into each other."""

import math
from collections.abc import Callable
from itertools import product

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vos.core.types import Frame
from vos.nn.device import Compute
from vos.segment.network import CELL, OFFSET, FrameNetwork

TILE, OVERLAP = 1024, 128
# Tiles start on the coarsest feature grid, so that neighbours compute the same features where they overlap.
GRID = 32
MIRRORS = (), (-1,), (-2,), (-1, -2)


def run_tiled(
    network: FrameNetwork,
    frame: Frame,
    compute: Compute,
    *,
    flips: bool = False,
    turn: int = 0,
    tile: int = TILE,
    exported: bool = False,
) -> NDArray[np.float32]:
    """The network's (C, h, w) outputs for a frame, where h and w are half its sides, rounded up."""
    mirrors = MIRRORS if flips else [MIRRORS[turn % len(MIRRORS)]]

    def run(part: Frame) -> NDArray[np.float32]:
        image = compute.image(part)
        with torch.no_grad(), compute.autocast():
            maps = [_mirrored(network.exported if exported else network, image, axes) for axes in mirrors]
        return (torch.stack(maps).mean(dim=0) if flips else maps[0]).cpu().numpy()

    height, width = frame.shape[:2]
    (tall, tops), (wide, lefts) = (cover(network, side, tile) for side in (height, width))
    padded = cv2.copyMakeBorder(frame, 0, tops[-1] + tall - height, 0, lefts[-1] + wide - width, cv2.BORDER_REPLICATE)
    inside = np.s_[:, : math.ceil(height / CELL), : math.ceil(width / CELL)]
    if len(tops) == len(lefts) == 1:
        return run(padded)[inside]
    fade = np.outer(*(_fade(side // CELL, _overlap(network) // CELL) for side in (tall, wide)))
    weights = np.zeros((padded.shape[0] // CELL, padded.shape[1] // CELL), np.float32)
    total = np.zeros((network.head.out_channels, *weights.shape), np.float32)
    for top, left in product(tops, lefts):
        rows, columns = slice(top // CELL, (top + tall) // CELL), slice(left // CELL, (left + wide) // CELL)
        total[:, rows, columns] += run(padded[top : top + tall, left : left + wide]) * fade
        weights[rows, columns] += fade
    total /= weights
    return total[inside]


def _mirrored(network: Callable[[Tensor], Tensor], image: Tensor, axes: tuple[int, ...]) -> Tensor:
    """The outputs for an image mirrored along `axes`, turned back."""
    maps = network(image.flip(axes))[0].flip(axes) if axes else network(image)[0]
    for axis in axes:
        maps[OFFSET][-1 - axis].neg_()
    return maps


def _overlap(network: FrameNetwork) -> int:
    return network.fixed_size // 8 * CELL if network.fixed_size else OVERLAP


def cover(network: FrameNetwork, length: int, tile: int = TILE) -> tuple[int, list[int]]:
    """The side and the starts of the fewest equal tiles that cover `length` pixels. They are run row by row."""
    fixed, overlap = network.fixed_size, _overlap(network)
    count = max(1, math.ceil((length - overlap) / ((fixed or tile) - overlap)))
    side = fixed or GRID * math.ceil((length + (count - 1) * overlap) / count / GRID)
    return side, [number * (side - overlap) for number in range(count)]


def _fade(cells: int, overlap: int) -> NDArray[np.float32]:
    # Cubed, so that a tile's border, which sees padding, gets almost no weight.
    inward = np.arange(cells, dtype=np.float32) + 0.5
    return np.minimum(np.minimum(inward, inward[::-1]) / overlap, 1) ** 3
