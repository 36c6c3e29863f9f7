"""Augmentations that imitate video: occlusion by fruit and leaves, exposure changes, motion blur and compression.

Each takes its own generator, since batches are made on a thread and must not depend on torch's global one.
"""

import cv2
import numpy as np

from vos.core.types import Frame, Mask


def paste_leaves(rng: np.random.Generator, frame: Frame, ids: Mask, foliage: Frame, usable: Mask, size: float) -> Mask:
    """Cover parts of `frame` and `ids`, in place, with leaf shapes cut from `foliage`. Returns what was covered."""
    leaves = np.zeros(ids.shape, np.uint8)
    along = np.linspace(-1, 1, 12)
    for _ in range(rng.integers(1, 4)):
        edge = along + 1j * rng.uniform(0.12, 0.5) * (1 - along**2)
        pose = size * rng.uniform(0.6, 1.5) * np.exp(1j * rng.uniform(0, np.pi))
        outline = np.r_[edge, -edge] * pose + complex(*rng.uniform(0, len(ids), 2))
        cv2.fillPoly(leaves, [np.stack([outline.real, outline.imag], axis=1).astype(np.int32)], 1)
    leaves &= usable
    cv2.copyTo(foliage, leaves, frame)
    ids[leaves > 0] = 0
    return leaves


def paste_fruit(frame: Frame, ids: Mask, fruit: Frame, outline: Mask, corner: tuple[int, int], number: int) -> None:
    """Lay the pixels of `fruit` within `outline` over `frame`, in place, with a soft rim. `corner` is (left, top)."""
    move, size = np.array([[1, 0, corner[0]], [0, 1, corner[1]]], np.float32), ids.shape[::-1]
    covered = cv2.warpAffine(outline, move, size, flags=cv2.INTER_NEAREST)
    alpha = cv2.GaussianBlur(covered.astype(np.float32), (3, 3), 0)
    moved = cv2.warpAffine(fruit, move, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    frame[:] = cv2.blendLinear(moved, frame, alpha, 1 - alpha)
    ids[covered > 0] = number


def compress(rng: np.random.Generator, frame: Frame) -> Frame:
    """Downscale and JPEG-encode, which gives artefacts much like H.264's."""
    scale = rng.uniform(0.45, 1)
    small = cv2.resize(frame[..., ::-1], None, fx=scale, fy=scale)
    coded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])[1]
    return cv2.cvtColor(cv2.resize(cv2.imdecode(coded, cv2.IMREAD_COLOR), frame.shape[1::-1]), cv2.COLOR_BGR2RGB)


def vary_exposure(rng: np.random.Generator, frame: Frame) -> Frame:
    gain = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.04, 3))
    curve = 255 * gain * np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.2))
    saturation = np.exp(rng.normal(0, 0.2))
    mixed = cv2.transform(frame, saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.LUT(mixed, curve.clip(0, 255).astype(np.uint8)[:, None])


def blur(rng: np.random.Generator, frame: Frame, size: float) -> Frame:
    """Motion blur over up to a quarter of the fruit width `size`, then sensor noise."""
    streak = np.zeros((13, 13), np.float32)
    path = np.linspace(-1, 1, 25) * rng.uniform(0.5, min(size / 8, 6)) * np.exp(1j * rng.uniform(0, np.pi))
    np.add.at(streak, (6 + np.rint(path.imag).astype(int), 6 + np.rint(path.real).astype(int)), 1 / len(path))
    noise = rng.standard_normal(frame.shape, np.float32) * rng.uniform(0, 4)
    return cv2.add(cv2.filter2D(frame, -1, streak), noise, dtype=cv2.CV_8U)
