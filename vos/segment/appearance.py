"""Pseudo-masks from point labels: the typical fruit width, a colour classifier, and a watershed from its output."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional as F

from vos.core.types import Frame, Mask, Points, Size

RADII = np.geomspace(1.5, 800, 40)
REACH = 1.5
"""No fruit extends farther from its point, in typical widths."""
# Log-odds of being fruit: above the first a pixel seeds fruit, below the second background. Edges decide between.
SURELY_FRUIT, SURELY_BACKGROUND = -0.5, -4.5
DISTANCE_PENALTY = 3.0
"""The log-odds lost one typical width from the nearest point."""


def colour_profiles(frame: Frame, points: Points) -> NDArray[np.float64]:
    """(N, radii): how far the colour on a ring round each point is from the point's own."""
    lab = cv2.cvtColor(frame, cv2.COLOR_RGB2LAB)
    rings = RADII[:, None] * np.exp(2j * np.pi * np.arange(16) / 16)
    around = points[:, None, None] + np.stack([rings.real, rings.imag], axis=-1)  # (N, radii, 16, 2)
    middle = lab[pixels_at(points, frame.shape[:2])].astype(float)
    # Lightness counts for less: it varies across one fruit.
    change = (lab[pixels_at(around, frame.shape[:2])] - middle[:, None, None]) * (0.3, 1, 1)
    return np.linalg.norm(change, axis=-1).mean(axis=2)


def width_from_profiles(profiles: NDArray[np.float64]) -> float:
    """Twice the radius at which the colour has gone three quarters of the way to that of the surroundings."""
    rise = np.maximum.accumulate(profiles.mean(axis=0))
    return 2 * float(np.interp(0.75 * np.median(rise[-10:]), rise, RADII))


def pixels_at(points: NDArray[np.floating], size: Size) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows and columns of (…, 2) x, y points, held inside a picture."""
    x, y = np.moveaxis(np.rint(points).astype(np.int64), -1, 0)
    return y.clip(0, size[0] - 1), x.clip(0, size[1] - 1)


def nearest_point(points: Points, size: Size) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """For every pixel, the distance to the nearest point and that point's number from 1."""
    if not len(points):
        return np.full(size, np.inf, np.float32), np.zeros(size, np.int32)
    elsewhere, places = np.ones(size, np.uint8), pixels_at(points, size)
    elsewhere[places] = 0
    distance, seeds = cv2.distanceTransformWithLabels(elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    numbers = np.zeros(len(points) + 1, np.int32)
    numbers[seeds[places]] = np.arange(1, len(points) + 1)
    return distance, numbers[seeds]


class Appearance:
    """A small classifier of colour and smoothness, trained on the pixels at the points against those far from any.

    Its features are too local to tell a fruit's centre from its rim, so it generalises from one to the other.
    """

    def __init__(self, pictures: Iterable[tuple[Frame, Points]], fruit_size: float, rng: np.random.Generator) -> None:
        self.fruit_size = fruit_size
        at_points, elsewhere = [], []
        for frame, points in pictures:
            features, size = self._features(frame), frame.shape[:2]
            at_points.append(features[pixels_at(points + rng.normal(0, fruit_size / 12, (30, *points.shape)), size)])
            distance = nearest_point(points, size)[0].ravel()
            far = np.flatnonzero(distance >= min(fruit_size, distance.max()))
            elsewhere.append(features.reshape(distance.size, -1)[rng.choice(far, distance.size // 200 + 1)])
        fruit = torch.from_numpy(np.concatenate(at_points, axis=1)).flatten(0, 1)
        background = torch.from_numpy(np.concatenate(elsewhere))
        self.mean, self.spread = background.mean(0), torch.cat([fruit, background]).std(0) + 1e-3
        self.layers = nn.Sequential(nn.Linear(7, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 1))
        optimizer = torch.optim.Adam(self.layers.parameters(), 0.01, fused=True)
        truth = (torch.arange(900) < 200).float()
        for _ in range(500):
            drawn = fruit[rng.integers(len(fruit), size=200)], background[rng.integers(len(background), size=700)]
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(self._log_odds(torch.cat(drawn)), truth).backward()
            optimizer.step()
        self.layers.requires_grad_(False)

    def regions(self, frame: Frame, points: Points, background: Points) -> Mask:
        """The selective watershed: floods the picture from fruit and background markers. Point i gets id i + 1."""
        size = frame.shape[:2]
        distance, owner = nearest_point(points, size)
        near = distance < REACH * self.fruit_size
        odds = np.full(size, -np.inf, np.float32)
        features = torch.from_numpy(self._features(frame)[near])
        odds[near] = torch.cat([self._log_odds(part) for part in features.split(2**14)]).numpy()
        odds -= DISTANCE_PENALTY * (distance / self.fruit_size) ** 2
        core = distance < max(self.fruit_size / 9, 3)
        markers = np.select([core | (odds > SURELY_FRUIT), odds < SURELY_BACKGROUND], [2, 1]).astype(np.int32)
        markers[pixels_at(background, size)] = 1
        # OpenCV gives the outermost pixels to no region.
        flooded = cv2.watershed(np.pad(frame, ((1, 1), (1, 1), (0, 0))), np.pad(markers, 1))[1:-1, 1:-1]
        fruit = cv2.GaussianBlur((flooded == 2).astype(np.float32), (0, 0), self.fruit_size / 18) > 0.4
        return (owner * (fruit | core)).astype(np.uint16)

    def _log_odds(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers((features - self.mean) / self.spread)[:, 0]

    def _features(self, frame: Frame) -> NDArray[np.float32]:
        """(H, W, 7): colour at two scales, less the picture's colour cast, and edge density."""
        unit = max(self.fruit_size / 36, 0.6)
        lab = cv2.cvtColor(frame, cv2.COLOR_RGB2LAB).astype(np.float32)
        lab[..., 1:] -= lab[::4, ::4, 1:].mean(axis=(0, 1))
        fine = cv2.GaussianBlur(lab, (0, 0), unit)
        edges = np.abs(cv2.Sobel(fine[..., 0], -1, 1, 0)) + np.abs(cv2.Sobel(fine[..., 0], -1, 0, 1))
        roughness = np.log1p(cv2.GaussianBlur(edges, (0, 0), 1.5 * unit))
        return np.dstack([fine, cv2.GaussianBlur(fine, (0, 0), 3 * unit), roughness])
