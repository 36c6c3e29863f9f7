"""A drawn orchard with exact masks: the camera walks along a row where fruit sway behind leaves."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame, Mask, PathArg
from vos.io.atomic import write_text
from vos.io.images import write_image
from vos.io.masks import write_mask

SPLIT_FILE = "ImageSets/2017/val.txt"
"""Written last, so a data set that has it is whole."""

_FINE = 4  # OpenCV draws with this many bits below the pixel.
_PEELS = np.array([(247, 140, 22), (250, 165, 30), (240, 120, 18), (238, 190, 48)], np.float32)


@dataclass(frozen=True)
class _Sprite:
    """A cut-out picture that hangs at a place in the scene and swings."""

    pixels: NDArray[np.uint8]  # (h, w, 4) RGBA
    centre: tuple[float, float]
    swing: float
    period: float
    phase: float
    nearness: float = 1.0  # Nearer things pass the camera faster.
    id: int = 0

    def paint(self, frame: Frame, mask: Mask, time: int, camera: tuple[float, float]) -> None:
        angle = 2 * np.pi * time / self.period + self.phase
        height, width = self.pixels.shape[:2]
        x = self.centre[0] - width / 2 - camera[0] * self.nearness + self.swing * np.sin(angle)
        y = self.centre[1] - height / 2 - camera[1] * self.nearness + self.swing * np.cos(2 * angle) / 5
        left, top = max(0, int(x)), max(0, int(y))
        right, bottom = min(mask.shape[1], int(x) + width + 1), min(mask.shape[0], int(y) + height + 1)
        if left >= right or top >= bottom:
            return
        shift = np.array([[1, 0, x - left], [0, 1, y - top]], np.float32)
        moved = cv2.warpAffine(self.pixels, shift, (right - left, bottom - top))
        alpha, box = moved[..., 3].astype(np.float32) / 255, np.s_[top:bottom, left:right]
        frame[box] = cv2.blendLinear(np.ascontiguousarray(moved[..., :3]), frame[box], alpha, 1 - alpha)
        mask[box][alpha > 0.5] = self.id


def orchard_clip(
    *, frames: int = 48, size: tuple[int, int] = (360, 640), fruit: int = 12, seed: int = 0
) -> Iterator[tuple[Frame, Mask]]:
    """Yield frames of `size` (H, W) with their masks.

    Ids 1 to `fruit` are all in the first frame. Some leave as the camera walks on, and higher ids enter.
    """
    rng = np.random.default_rng(seed)
    height, width = size
    speed = width / 240
    radius = max(3.0, min(min(size) / 15, 0.2 * np.sqrt(height * width / max(fruit, 1))))
    backdrop = _foliage(rng, height + height // 8, 2 * width, radius)
    places = _places(rng, fruit, size, radius, speed * frames)
    sprites = [
        _Sprite(_fruit(rng, radius * rng.uniform(0.8, 1.15)), place, *_sway(rng, radius / 4), id=number)
        for number, place in enumerate(places, 1)
    ]
    for x, y in places[::2]:  # These leaves start beside a fruit, and the camera's walk takes them across it.
        leaf = _front_leaf(rng, radius * rng.uniform(2.6, 3.4))
        place = 1.3 * x - 0.3 * min(x, width) + radius * rng.uniform(1.2, 2.2), y + radius * rng.uniform(-0.8, 0.8)
        sprites.append(_Sprite(leaf, place, *_sway(rng, radius / 3), nearness=1.3))
    for time in range(frames):
        camera = speed * time, height / 60 * float(np.sin(time / 7))
        shift = np.array([[1, 0, -0.85 * camera[0] % (4 * width)], [0, 1, -height / 16 - 0.85 * camera[1]]], np.float32)
        frame = cv2.warpAffine(backdrop, shift, (width, height), borderMode=cv2.BORDER_REFLECT)
        mask = np.zeros(size, np.uint8 if len(places) < 255 else np.uint16)
        for sprite in sprites:
            sprite.paint(frame, mask, time, camera)
        yield frame, mask


def write_orchard(
    root: PathArg,
    *,
    sequences: int = 1,
    frames: int = 48,
    size: tuple[int, int] = (360, 640),
    fruit: int = 12,
    seed: int = 0,
) -> None:
    """Write clips named `orchard-1`, `orchard-2`… in the DAVIS layout, as the split `val`."""
    names = [f"orchard-{number + 1}" for number in range(sequences)]
    for number, name in enumerate(names):
        clip = orchard_clip(frames=frames, size=size, fruit=fruit, seed=seed + number)
        for position, (frame, mask) in enumerate(clip):
            write_image(Path(root, "JPEGImages", "480p", name, f"{position:05d}.jpg"), frame)
            write_mask(Path(root, "Annotations", "480p", name, f"{position:05d}.png"), mask)
    write_text(Path(root, SPLIT_FILE), "".join(f"{name}\n" for name in names))


def _sway(rng: np.random.Generator, reach: float) -> tuple[float, float, float]:
    return reach * rng.uniform(0.5, 1.3), rng.uniform(22, 40), rng.uniform(0, 2 * np.pi)


def _places(
    rng: np.random.Generator, count: int, size: tuple[int, int], radius: float, walk: float
) -> list[tuple[float, float]]:
    """`count` well-spread centres in the first view, and as many for each later view that the walk reaches."""
    height, width = size
    places: list[tuple[float, float]] = []
    for view in range(2 + int(walk / width)):
        spots = rng.uniform((radius, 1.3 * radius), (width - radius, height - 1.3 * radius), (count, 4, 2))
        for number, choices in enumerate(spots):
            gaps = np.linalg.norm(choices[:, None] - spots[None, :number, 0], axis=2).min(axis=1, initial=np.inf)
            spots[number, 0] = choices[gaps.argmax()]
        start = view * width + (radius if view else 0)
        places += [(start + x, y) for x, y in sorted(spots[:, 0].tolist()) if start + x < width + walk + radius]
    return places


def _fruit(rng: np.random.Generator, radius: float) -> NDArray[np.uint8]:
    half = int(radius * 1.1) + 2
    y, x = np.mgrid[-half : half + 1, -half : half + 1].astype(np.float32) / radius
    y /= rng.uniform(0.9, 1.0)
    distance = np.hypot(x, y)
    z = np.sqrt(np.clip(1 - distance**2, 0, 1))
    sun = np.clip(-0.42 * x - 0.55 * y + 0.72 * z, 0, 1)
    pores = cv2.GaussianBlur(rng.normal(0, 0.07, x.shape).astype(np.float32), (0, 0), 0.7)
    # Shade turns peel red before it turns it dark.
    colour = _PEELS[rng.integers(len(_PEELS))] * (0.42 + 0.62 * sun + pores)[..., None] ** np.array([0.75, 1.1, 1.2])
    colour += (110 * sun**36 * (1 + 6 * pores))[..., None]
    stem = np.exp(-((x - rng.uniform(-0.3, 0.3)) ** 2 + 2 * (y + 0.72) ** 2) / 0.012)[..., None]
    colour = colour * (1 - stem) + stem * np.array([70, 85, 25])
    return np.dstack([colour, 255 * ((1 - distance) * radius + 0.5)]).clip(0, 255).astype(np.uint8)


def _draw_leaf(rng: np.random.Generator, canvas: Frame, centre: complex, length: float, light: float) -> None:
    along = np.linspace(0, 1, 12)
    rib = along - 0.5 + 1j * rng.uniform(-0.08, 0.08) * np.sin(np.pi * along)
    edge = 1j * rng.uniform(0.17, 0.23) * np.sin(np.pi * along**0.8)
    green = np.array([rng.uniform(50, 92), rng.uniform(118, 150), rng.uniform(35, 58)]) * light
    pose = length * np.exp(1j * rng.normal(np.pi / 2, 0.9))

    def points(curve: NDArray[np.complex128]) -> list[NDArray[np.int32]]:
        placed = (centre + curve * pose) * 2**_FINE
        return [np.stack([placed.real, placed.imag], axis=1).astype(np.int32)]

    for side, shade in ((1, 1.0), (-1, 0.76)):
        cv2.fillPoly(
            canvas, points(np.r_[rib, (rib + side * edge)[::-1]]), (green * shade).tolist(), cv2.LINE_AA, _FINE
        )
    cv2.polylines(canvas, points(rib), False, (green * 1.3).tolist(), 1, cv2.LINE_AA, _FINE)


def _front_leaf(rng: np.random.Generator, length: float) -> NDArray[np.uint8]:
    side = int(length) + 4
    canvas = np.zeros((2 * side, 2 * side, 3), np.uint8)
    _draw_leaf(rng, canvas, side + side * 1j, 2 * length, rng.uniform(1.05, 1.25))
    cut_out = np.dstack([cv2.dilate(canvas, np.ones((2, 2))), 255 * (canvas[..., 1] > 60).astype(np.uint8)])
    return cv2.resize(cut_out, (side, side), interpolation=cv2.INTER_AREA)


def _foliage(rng: np.random.Generator, height: int, width: int, radius: float) -> Frame:
    """Layers of leaves, each nearer one sharper and lighter, before patches of sky and shadow."""
    noise = cv2.resize(rng.random((6, 18), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    sky = np.clip(4 * (noise - 0.45 - np.linspace(0, 0.9, height, dtype=np.float32)[:, None]), 0, 1)[..., None]
    canvas = (sky * np.array([190, 218, 240]) + (1 - sky) * np.array([14, 30, 16])).astype(np.uint8)
    leaf = max(radius, min(height, width) / 24)
    for scale, light, blur in ((1.8, 0.45, 0.09), (2.3, 0.7, 0.04), (2.8, 0.95, 0.015)):
        for _ in range(int(2.4 * height * width / (scale * leaf) ** 2)):
            centre = complex(rng.uniform(0, width), rng.uniform(0, height))
            _draw_leaf(rng, canvas, centre, scale * leaf * rng.uniform(0.75, 1.2), light * rng.uniform(0.75, 1.15))
        canvas = cv2.GaussianBlur(canvas, (0, 0), blur * leaf)
    return canvas
