"""The refiner's inputs: for each small object, a close-up of the present beside one of the frame that it began on."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from vos.core.types import Frame, Mask, Prediction
from vos.nn.refiner import SIDE
from vos.propagate.refining.alignment import CELLS, Aligner, Floats, search, warp
from vos.propagate.refining.square import Bytes, Square
from vos.vision.motion import Motion, texture
from vos.vision.regions import measure_regions

ROOM = 2.3
"""A close-up's side in typical objects' widths: a sliver may turn out to be a whole fruit."""
LEAST_CELLS, MOST_CELLS = 12, 48
"""Its side in the tracker's cells. A wider one would show no more than the tracker saw."""
MOST_OFFSET = 0.25
"""How far the tracker's mask may lie from its middle, in its side."""
LOST = 0.15
"""After an alignment that fits less well than this, the object's surroundings are looked for further off."""
DAMPING = 0.7
"""The share of one alignment that the next starts from."""
FADING = 0.97
SHADES = 32


class Closeup(NamedTuple):
    id: int
    square: Square
    maps: Bytes
    """(SIDE, SIDE, CHANNELS), in the refiner's order."""


@dataclass
class _Target:
    centre: NDArray[np.float64]
    side: int
    first: Bytes
    """(SIDE, SIDE, 5): the picture, its own mask and the others'."""
    texture: Bytes
    history: Bytes
    bend: Floats
    """The latest flow to `first`, less its shift."""
    fit: float = 1


class Closeups:
    def __init__(self) -> None:
        self._aligner = Aligner()
        self._targets: dict[int, _Target] = {}
        self._colours = np.zeros(SHADES**3, np.uint8)

    def start(self, frame: Frame, mask: Mask, ids: Collection[int], cell: float) -> None:
        """Take `mask` for the truth about these objects. `cell` is the tracker's, in pixels."""
        self.forget(ids)
        if not (regions := measure_regions(mask)):
            return
        typical = float(np.median([math.sqrt(region.width * region.height) for region in regions]))
        for region in regions:
            side = round(max(ROOM * typical, 1.5 * max(region.width, region.height), LEAST_CELLS * cell))
            if region.id in ids and side <= MOST_CELLS * cell:
                square = Square.around(np.array([region.left + region.width / 2, region.top + region.height / 2]), side)
                picture = square.enlarge(frame[square.pixels], cv2.BORDER_REPLICATE)
                masks = square.masks(mask, region.id)
                first = np.dstack([picture * (masks[..., 2:] > 0), masks[..., :2]])
                flat = np.zeros((CELLS, CELLS, 2), np.float32)
                self._targets[region.id] = _Target(square.centre, side, first, texture(picture), masks[..., 0], flat)
        if self._targets and (len(ids) > len(regions) / 2 or not self._colours.any()):
            self._colours = _colour_chances(frame, mask)

    def forget(self, ids: Iterable[int]) -> None:
        for key in ids:
            self._targets.pop(key, None)

    def take(self, frame: Frame, found: Prediction, motion: Motion | None) -> list[Closeup]:
        """Follow the objects to the tracker's latest result. Those out of sight or grown too large are left out."""
        if not self._targets or motion is None or found.foreground is None:
            return []
        regions = {region.id: region for region in measure_regions(found.mask)}
        shifts = motion.around(np.tile([target.centre for target in self._targets.values()], 2))
        closeups = []
        for (key, target), shift in zip(self._targets.items(), shifts, strict=True):
            centre = target.centre + shift
            if target.fit < LOST:
                centre = search(frame, target.texture, centre, target.side)
            if (region := regions.get(key)) is not None:
                middle = np.array([region.x, region.y])
                centre = centre.clip(middle - MOST_OFFSET * target.side, middle + MOST_OFFSET * target.side)
            square, target.centre, target.fit = Square.around(centre, target.side), centre, 0
            if square.is_in(frame.shape) and (region is None or region.area < target.side**2 / 2):
                maps = self._maps(target, square, frame, square.masks(found.mask, key), found.foreground)
                closeups.append(Closeup(key, square, maps))
        return closeups

    def _maps(self, target: _Target, square: Square, frame: Frame, masks: Bytes, foreground: Floats) -> Bytes:
        picture = square.enlarge(frame[square.pixels], cv2.BORDER_REPLICATE)
        aligned = self._aligner(texture(picture), target.texture, DAMPING * target.bend)
        parts = (
            cv2.bitwise_and(picture, picture, mask=masks[..., 2]),
            square.enlarge(cv2.convertScaleAbs(foreground[square.pixels], alpha=255)),
            masks[..., :2],
            self._colours[_shade(picture)],
            warp(target.first, aligned.flow),
            cv2.resize(cv2.convertScaleAbs(aligned.agreement, alpha=255), (SIDE, SIDE)),
            target.history,
        )
        target.history = cv2.max(cv2.convertScaleAbs(target.history, alpha=FADING), masks[..., 0])
        target.fit, target.bend = aligned.fit, aligned.flow - aligned.shift
        target.centre = square.centre - DAMPING * aligned.support * aligned.shift * target.side / SIDE
        return np.asarray(cv2.merge(parts))

    def state_dict(self) -> dict[str, Any]:
        targets = {
            key: [torch.tensor(part) if isinstance(part, np.ndarray) else part for part in vars(target).values()]
            for key, target in self._targets.items()
        }
        return {"targets": targets, "colours": torch.tensor(self._colours)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._colours = state["colours"].numpy()
        self._targets = {}
        for key, parts in state["targets"].items():
            values: list[Any] = [part.numpy() if isinstance(part, torch.Tensor) else part for part in parts]
            self._targets[key] = _Target(*values)


def _shade(pixels: Frame) -> NDArray[np.uint16]:
    levels = (pixels >> 3).astype(np.uint16)
    return (levels[..., 0] * SHADES + levels[..., 1]) * SHADES + levels[..., 2]


def _colour_chances(frame: Frame, mask: Mask) -> Bytes:
    """For each `_shade`, the chance that it shows an object, were objects a fifth of the picture."""
    step = max(1, round(math.sqrt(mask.size / 100_000)))
    counts = []
    for pixels in frame[mask > 0], frame[::step, ::step][mask[::step, ::step] == 0]:
        sample = pixels[:: 1 + len(pixels) // 400_000]
        exposures = np.multiply.outer([0.8, 0.9, 1.0, 1.1, 1.25], sample).clip(max=255).astype(np.uint8).reshape(-1, 3)
        shares = np.bincount(_shade(exposures), minlength=SHADES**3) / max(len(exposures), 1)
        counts.append(gaussian_filter(shares.reshape([SHADES] * 3), 0.6).ravel() + 1e-6)
    return np.asarray(255 * counts[0] / (counts[0] + 4 * counts[1]), np.uint8)
