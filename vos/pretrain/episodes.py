"""Episodes: short synthetic clips that keep returning to their first frame, where the true masks are known.

Every frame is warped anew and occluded by moving leaves, so a return is never a plain copy.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame, Mask
from vos.pretrain.clips import Clip
from vos.pretrain.crops import cut, degrade, random_centre
from vos.pretrain.objects import Sprites, cut_leaves, draw_fruit, find_blobs, smooth_noise

SIDE = 448
LENGTH = 20
AWAY = 0.5
"""The chance of stepping from the first frame to a real neighbour, from where the next step returns."""
BLOBS = 0.7
"""How often the blobs are objects too."""
SWINGING = 0.3
"""How often the drawn fruit move apart from the scene."""
LABEL_NOISE = 0.8
"""By about how many pixels the masks miss the outlines, as drawn ones do."""
UNLABELLED = 0.07
"""The share of the objects that get no mask, as fruit that come into view later have none."""
LEAST_AREA = 30
BEND, DRIFT = 12, 45
"""The most pixels by which branches bend, and by which leaves in front drift."""


class Episode(NamedTuple):
    frames: list[Frame]
    truths: dict[int, Mask]
    """At the start and at each return."""


def make_episode(clip: Clip, random: np.random.Generator) -> Episode:
    side, home = min(SIDE, *clip.frames[0].shape[:2]), int(random.integers(1, len(clip.frames) - 1))
    centre = random_centre(clip.frames[home], side, random)
    scene = cut(clip.frames[home], centre, side)
    # The camera's motion is undone, so that the drawn fruit stay with the scene.
    places = centre + clip.shifts[[home - 1, home + 1]] - clip.shifts[home] - 0.5
    neighbours = [
        cv2.getRectSubPix(clip.frames[time], (side, side), place.tolist())
        for time, place in zip((home - 1, home + 1), places, strict=True)
    ]
    blobs = find_blobs(scene, random)
    fruit, leaves = draw_fruit(scene, blobs, random), cut_leaves(scene, blobs, random)
    pixels = np.dstack(np.meshgrid(np.arange(side), np.arange(side))).astype(np.float32)
    noisy = pixels + LABEL_NOISE * random.uniform(0.3, 1.7) * smooth_noise(blobs.shape, 14, 2, random)
    blobs = _remap(np.where(blobs > 0, blobs + fruit.ids.max(), 0) * (random.random() < BLOBS), noisy, exact=True)
    fruit = fruit._replace(ids=_remap(fruit.ids, noisy, exact=True))

    frames: list[Frame] = []
    truths: dict[int, Mask] = {}
    swing = _sway(random.uniform(0, 20) * (random.random() < SWINGING), random)
    for time, bent, swung, drift in zip(
        range(LENGTH), _deformations(pixels, random), swing, _sway(random.uniform(15, DRIFT), random), strict=False
    ):
        away = time - 1 in truths and time < LENGTH - 1 and random.random() < AWAY
        frame, ids = _remap(neighbours[random.integers(2)] if away else scene, bent), _remap(blobs, bent, exact=True)
        for layer, at in (fruit, bent + swung), (leaves, pixels + drift):
            frame, ids = _composite(layer, at, frame, ids)
        frames.append(degrade(frame, random, strength=0.5))
        if not away:
            truths[time] = ids
    given = (np.bincount(truths[0].ravel(), minlength=1024) >= LEAST_AREA) & (random.random(1024) > UNLABELLED)
    given[0] = False
    numbers = (given.cumsum() * given).astype(np.uint16)
    return Episode(frames, {time: numbers[ids] for time, ids in truths.items()})


def _sway(reach: float, random: np.random.Generator, count: int = 2) -> NDArray[np.float32]:
    """(LENGTH, count) slow waves."""
    rates = random.uniform(0.2, 0.7, count) * min(1, 25 / max(reach, 1))
    return np.float32(reach) * np.sin(
        np.outer(np.arange(LENGTH), rates) + random.uniform(0, 7, count), dtype=np.float32
    )


def _deformations(pixels: NDArray[np.float32], random: np.random.Generator) -> Iterator[NDArray[np.float32]]:
    """Each frame's (H, W, 2) sampling grid: branches bend, and the camera zooms, rolls and shakes."""
    size, strength = (len(pixels) // 4,) * 2, random.uniform(2, BEND)
    outward = cv2.resize(pixels - len(pixels) / 2, size)
    waves = (1, 200), (1, 200), (0.3, 100)  # Each one's amplitude, and its length in pixels.
    branches = [share * strength * smooth_noise(size, cell / 4, 2, random) for share, cell in waves]
    modes = np.stack([*branches, 0.09 * outward, 0.03 * outward[..., ::-1] * np.array([1, -1], np.float32)], -1)
    for weights, shake in zip(_sway(1, random, modes.shape[-1]), _sway(6, random), strict=True):
        yield pixels + cv2.resize(modes @ weights + shake, pixels.shape[:2])


def _remap(maps: NDArray[Any], at: NDArray[np.float32], *, exact: bool = False) -> NDArray[Any]:
    how = cv2.INTER_NEAREST if exact else cv2.INTER_LINEAR
    return np.asarray(cv2.remap(maps, at, None, how, borderMode=cv2.BORDER_REPLICATE))


def _composite(layer: Sprites, at: NDArray[np.float32], frame: Frame, ids: Mask) -> tuple[Frame, Mask]:
    picture, own = (
        cv2.remap(layer.picture, at, None, cv2.INTER_LINEAR),
        cv2.remap(layer.ids, at, None, cv2.INTER_NEAREST),
    )
    clear = cv2.cvtColor(255 - picture[..., 3], cv2.COLOR_GRAY2RGB)
    frame = cv2.add(cv2.multiply(frame, clear, scale=1 / 255), cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB))
    return frame, np.where((picture[..., 3] > 127) | (own > 0), own, ids)
