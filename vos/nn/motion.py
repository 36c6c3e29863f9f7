"""How far things moved between two frames."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame

FLOW_PIXELS = 480 * 854
REACH = 0.1
"""The neighbourhood that gives the scene's motion, as a share of the frame's longer side."""
LEAST_SIDE = 64
"""DIS flow refuses or crashes on thinner pictures."""


class Motion:
    """Dense optical flow (DIS, Kroeger et al. 2016), read robustly so that a passing leaf carries nothing off."""

    def __init__(self, before: Frame, after: Frame) -> None:
        size = np.array(before.shape[1::-1])
        small = np.maximum(np.rint(size * min(1, math.sqrt(FLOW_PIXELS / size.prod()))), LEAST_SIDE).astype(int)
        greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (before, after))
        first, second = (cv2.resize(grey, small.tolist(), interpolation=cv2.INTER_AREA) for grey in greys)
        self._scale, self._size = small / size, size
        flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow.setFinestScale(1)
        flow.setVariationalRefinementIterations(0)
        self._flow = flow.calc(first, second, None)

    def of_points(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """The median xy shift of (N, 2) xy points of the earlier frame."""
        return np.median(self._at(points), axis=0) / self._scale

    def around(self, box: NDArray[np.float64]) -> NDArray[np.float64]:
        """The shift of the scene round a box, or of the nearest part of the picture if the box is outside."""
        reach = max((box[2:] - box[:2]).max(), REACH * self._size.max())
        centre = ((box[:2] + box[2:]) / 2).clip(0, self._size)
        lines = np.linspace((centre - reach).clip(0), (centre + reach).clip(max=self._size), 16)
        points = np.dstack(np.meshgrid(*lines.T)).reshape(-1, 2)
        shifts, offsets = self._at(points), (points - centre) / reach
        # An affine fit, refitted with ever less weight on the points that disagree with it.
        terms, nearness = np.c_[np.ones(len(points)), offsets], np.exp(-1.5 * (offsets**2).sum(1))
        fitted = np.median(shifts, axis=0)
        for tolerance in (3, 2, 1, 1):
            weighted = terms.T * nearness / (1 + ((shifts - fitted) ** 2).sum(1) / tolerance**2) ** 2
            affine = np.linalg.solve(weighted @ terms + np.diag([0, 0.01, 0.01]), weighted @ shifts)
            fitted = terms @ affine
        return affine[0] / self._scale

    def pull(self, maps: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """(H, W, C) maps of the second frame as the first would show them, and where that is in the picture."""
        size = maps.shape[1::-1]
        places = cv2.resize(self._flow, size) * (np.divide(size, self._size) / self._scale).astype(np.float32)
        places[..., 0] += np.arange(size[0], dtype=np.float32)
        places[..., 1] += np.arange(size[1], dtype=np.float32)[:, None]
        inside = cv2.inRange(places, (-0.5, -0.5), (size[0] - 0.5, size[1] - 0.5)) > 0
        return cv2.remap(maps, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), inside

    def _at(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        x, y = (points.clip(0, self._size - 1) * self._scale).astype(int).T
        return self._flow[y, x].astype(np.float64)
