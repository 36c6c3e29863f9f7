"""Runs a network over a picture of any size, in overlapping tiles that fade into each other."""

import math
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray

from vos.core.types import Frame
from vos.nn.device import Compute
from vos.segment.network import CELL, OFFSET, FrameNetwork

TILE, OVERLAP = 1024, 128
# Tiles start on the coarsest feature grid, so that neighbours compute the same features where they overlap.
GRID = 32
MIRRORS = (), (-1,), (-2,), (-1, -2)


def run_tiled(
    network: FrameNetwork, frame: Frame, compute: Compute, *, flips: bool = False, turn: int = 0, tile: int = TILE
) -> NDArray[np.float32]:
    """The network's (4, h, w) outputs for a frame, where h and w are half its sides, rounded up."""
    mirrors = MIRRORS if flips else [MIRRORS[turn % len(MIRRORS)]]
    overlap = network.fixed_size // 8 * CELL if network.fixed_size else OVERLAP
    height, width = frame.shape[:2]
    (tall, tops), (wide, lefts) = (_cover(side, tile, overlap, network.fixed_size) for side in (height, width))
    padded = np.pad(frame, ((0, tops[-1] + tall - height), (0, lefts[-1] + wide - width), (0, 0)), mode="edge")
    fade = np.outer(_fade(tall // CELL, overlap // CELL), _fade(wide // CELL, overlap // CELL))
    weights = np.zeros((padded.shape[0] // CELL, padded.shape[1] // CELL), np.float32)
    total = np.zeros((4, *weights.shape), np.float32)
    for top, left in product(tops, lefts):
        image = compute.image(padded[top : top + tall, left : left + wide])
        with torch.no_grad(), compute.autocast():
            maps = torch.stack([_mirrored(network, image, axes) for axes in mirrors]).mean(dim=0)
        rows, columns = slice(top // CELL, (top + tall) // CELL), slice(left // CELL, (left + wide) // CELL)
        total[:, rows, columns] += maps.cpu().numpy() * fade
        weights[rows, columns] += fade
    total /= weights
    return total[:, : math.ceil(height / CELL), : math.ceil(width / CELL)]


def _mirrored(network: FrameNetwork, image: torch.Tensor, axes: tuple[int, ...]) -> torch.Tensor:
    """The outputs for an image mirrored along `axes`, turned back."""
    maps: torch.Tensor = network(image.flip(axes))[0].flip(axes)
    for axis in axes:
        maps[OFFSET][-1 - axis].neg_()
    return maps


def _cover(length: int, tile: int, overlap: int, fixed: int | None) -> tuple[int, list[int]]:
    """The side and the starts of the fewest equal tiles that cover `length`."""
    count = max(1, math.ceil((length - overlap) / ((fixed or tile) - overlap)))
    side = fixed or GRID * math.ceil((length + (count - 1) * overlap) / count / GRID)
    return side, [number * (side - overlap) for number in range(count)]


def _fade(cells: int, overlap: int) -> NDArray[np.float32]:
    # Cubed, so that a tile's rim, which sees only padding beyond it, has next to no say.
    inward = np.arange(cells, dtype=np.float32) + 0.5
    return np.minimum(np.minimum(inward, inward[::-1]) / overlap, 1) ** 3
