"""Fitting a circle to a partly hidden fruit: RANSAC on the convex hull, then robust least squares on the edge."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

_HULL_POINTS, _EDGE_POINTS = 32, 96
_STRIDES = np.array([3, 4, 6, 8, 10])
_TRIPLES = (np.arange(_HULL_POINTS)[:, None, None] + _STRIDES[:, None] * np.arange(3)).reshape(-1, 3) % _HULL_POINTS
_TOLERANCE = 0.06
"""How far, in radii, a real fruit's edge strays from its circle."""
_MAX_RADIUS = 1.25
"""In radii of the smallest circle that encloses the visible part."""
_DAMPING = 0.05
"""Levenberg damping of the least-squares steps, since a short arc constrains a circle poorly."""


class Circle(NamedTuple):
    diameter: float
    """In pixels, measured vertically."""
    seen: float | None
    """The share of the circle along which the visible edge runs. None for a box."""


def fit_circle(visible: NDArray[np.bool_], pixel_aspect: float = 1) -> Circle:
    """The circle of the fruit of which `visible` (H, W) shows a part.

    A leaf can only take pixels away, so the true circle runs along some of the edge and has none of it outside.
    Circles through three points of the convex hull are scored by that, and the best is refined on its inliers.
    """
    contours, _ = cv2.findContours(visible.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    corners = np.concatenate(contours).astype(np.float32) * np.array([pixel_aspect, 1], np.float32)
    equal_area = 2 * float(np.sqrt(np.count_nonzero(visible) * pixel_aspect / np.pi))
    if len(corners) < 12:
        return Circle(equal_area, 0)
    edge = corners[:: -(-len(corners) // _EDGE_POINTS), 0] @ np.array([1, 1j])
    centres, radii = _circles(_resample(cv2.convexHull(corners)[:, 0] @ np.array([1, 1j]))[_TRIPLES])
    enclosing = cv2.minEnclosingCircle(corners)[1]
    if not (possible := radii < _MAX_RADIUS * enclosing).any():
        return Circle(2 * enclosing + 1, 0)
    centres, radii = centres[possible], radii[possible]
    tolerance = _TOLERANCE * enclosing + 0.3
    residuals = (np.abs(edge - centres[:, None]) - radii[:, None]) / tolerance  # (circles, points)
    support = np.exp(-(residuals**2)).sum(axis=1) - (residuals - 1).clip(0, 2).sum(axis=1)
    best = support.argmax()
    centre, radius = centres[best], radii[best]
    for _ in range(2):
        offsets = edge - centre
        distances = np.maximum(np.abs(offsets), 1e-6)
        residual = (distances - radius) / tolerance
        # Far inside is a leaf's edge, and far outside a speck.
        weights = np.exp(-(np.minimum(residual, 0) ** 2) / 2) * (residual < 4)
        jacobian = np.c_[offsets.real / distances, offsets.imag / distances, np.ones(len(edge))]
        normal = (jacobian.T * weights) @ jacobian + _DAMPING * (weights.sum() + 1) * np.eye(3)
        x, y, growth = np.linalg.solve(normal, (jacobian.T * weights) @ (distances - radius))
        centre, radius = centre + complex(x, y), radius + growth
    offsets = corners[:, 0] @ np.array([1, 1j]) - centre
    sectors = np.floor(np.angle(offsets[np.abs(np.abs(offsets) - radius) < tolerance]) / (2 * np.pi) * _HULL_POINTS)
    diameter = 2 * float(radius) + 1  # The edge runs through the outermost pixels' centres.
    return Circle(max(equal_area, diameter), len(np.unique(sectors % _HULL_POINTS)) / _HULL_POINTS)


def _resample(polygon: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Points at even steps round a polygon."""
    closed = np.append(polygon, polygon[0])
    along = np.append(0, np.abs(np.diff(closed)).cumsum())
    return np.asarray(np.interp(np.arange(_HULL_POINTS) * along[-1] / _HULL_POINTS, along, closed))


def _circles(triples: NDArray[np.complex128]) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """The centre and radius of the circle through each of (N, 3) points. Points in line give a huge one."""
    b, c = triples[:, 1] - triples[:, 0], triples[:, 2] - triples[:, 0]
    turn = (b.conj() * c).imag
    offsets = 1j * (b * np.abs(c) ** 2 - c * np.abs(b) ** 2) / (2 * np.where(turn == 0, 1e-9, turn))
    return triples[:, 0] + offsets, np.where(turn == 0, np.inf, np.abs(offsets))
