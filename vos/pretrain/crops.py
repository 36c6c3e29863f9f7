"""Cropping and augmentation of the clips that the objectives learn from."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vos.core.types import Frame
from vos.pretrain.clips import Clip


def cut(frame: Frame, centre: NDArray[np.float64], side: int) -> Frame:
    """The square round `centre` (x, y), moved inward if it would cross the frame's edge."""
    left, top = np.clip(np.round(centre - side / 2), 0, np.array(frame.shape[1::-1]) - side).astype(int)
    return frame[top : top + side, left : left + side]


def random_centre(frame: Frame, side: int, random: np.random.Generator) -> NDArray[np.float64]:
    return np.round(random.uniform(side / 2, np.array(frame.shape[1::-1]) - side / 2))


def tube(clip: Clip, frames: int, side: int, random: np.random.Generator) -> list[Frame]:
    """The same random square of consecutive frames, resized to `side`."""
    start = random.integers(len(clip.frames) - frames + 1)
    extent = int(random.integers(side, min(clip.frames[0].shape[:2]) + 1))
    centre = random_centre(clip.frames[0], extent, random)
    squares = (cut(frame, centre, extent) for frame in clip.frames[start : start + frames])
    return [np.asarray(cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)) for square in squares]


def degrade(picture: Frame, random: np.random.Generator, *, strength: float = 1) -> Frame:
    """Another exposure, with motion blur and noise, so that a copy cannot be matched by its exact pixels."""
    streak = np.zeros((7, 7), np.float32)
    reach = np.round(random.normal(0, 1.2 * strength, 2).clip(-3, 3)).astype(int)
    cv2.line(streak, (3 - reach).tolist(), (3 + reach).tolist(), 1.0)
    blurred = cv2.filter2D(picture, cv2.CV_32F, streak / streak.sum())
    noise = random.standard_normal(picture.shape, np.float32) * random.uniform(0, 4)
    return np.asarray((blurred * np.exp(random.uniform(-0.3, 0.3) * strength) + noise).clip(0, 255), np.uint8)


def as_images(pictures: Tensor) -> Tensor:
    """(..., H, W, 3) bytes to (N, 3, H, W) in [0, 1], channels last."""
    return pictures.flatten(0, -4).permute(0, 3, 1, 2).to(torch.float32) / 255
