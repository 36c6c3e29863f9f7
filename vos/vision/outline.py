"""An object's outline from clicks or a box, by colours and edges alone."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame

Point = tuple[float, float]
"""A pixel's x and y."""
Box = tuple[float, float, float, float]
"""Left, top, right and bottom edges, in pixels."""
Pixels = NDArray[np.bool_]

_SIDE = 72
"""The side at which a square round the object is worked on, so that the cost does not grow with its size."""
_LEAST_REACH, _REACH_STEP = 8, 1.25
_SPECK = 0.03
"""As a share of the object's area."""


def colour_outline(frame: Frame, inside: Sequence[Point], outside: Sequence[Point], box: Box | None) -> Pixels:
    """The (H, W) pixels of the object that fills `box` or lies under the `inside` points, and not under `outside`.

    A click tells no size, so a watershed is tried at every scale for the roundest region with the clearest edge.
    GrabCut then settles the outline within that region's box.
    """
    left, top, right, bottom = box or _likeliest_box(frame, inside, outside)
    square = _Square(frame, ((left + right) / 2, (top + bottom) / 2), 0.8 * max(right - left, bottom - top, 4))
    (x0, y0), (x1, y1) = square.place((left, top)), square.place((right, bottom))
    centre, sides = ((x0 + x1) / 2, (y0 + y1) / 2), np.array([max(x1 - x0, 3), max(y1 - y0, 3)])
    trimap = np.full((_SIDE, _SIDE), cv2.GC_BGD, np.uint8)
    for share, value in ((1.25, cv2.GC_PR_BGD), (0.95, cv2.GC_PR_FGD)):
        cv2.ellipse(trimap, (centre, (sides * share).tolist(), 0), value, -1)
    guess = trimap == cv2.GC_PR_FGD
    for points, value, radius in ((inside, cv2.GC_FGD, 3), (outside, cv2.GC_BGD, 4)):
        for point in points:
            cv2.circle(trimap, square.place(point), radius, value, -1)
    cv2.setRNGSeed(0)
    cv2.grabCut(square.picture, trimap, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    found = np.isin(trimap, (cv2.GC_FGD, cv2.GC_PR_FGD))
    # Where the object has the colours of its surroundings, GrabCut shrinks it to nothing.
    return square.to_frame(found if outside or 4 * found.sum() > guess.sum() else guess)


def without_specks(pixels: Pixels) -> Pixels:
    """An outline less its tiny islands and holes. Larger ones are a leaf's doing, and stay."""
    left, top, width, height = cv2.boundingRect(pixels.view(np.uint8))
    window = np.s_[top : top + height, left : left + width]
    part, least = np.pad(pixels[window], 1), _SPECK * np.count_nonzero(pixels)
    for kind in (False, True):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((part == kind).view(np.uint8), connectivity=4)
        is_speck = stats[:, cv2.CC_STAT_AREA] < least
        is_speck[[0, pieces[0, 0]]] = False
        part[is_speck[pieces]] = not kind
    tidy = np.zeros_like(pixels)
    tidy[window] = part[1:-1, 1:-1]
    return tidy


def _likeliest_box(frame: Frame, inside: Sequence[Point], outside: Sequence[Point]) -> Box:
    centre = np.mean(inside, axis=0)
    reach = max(_LEAST_REACH, 1.3 * float(np.linalg.norm(inside - centre, axis=1).max()))
    candidates: list[tuple[float, Box]] = []
    while not candidates or reach < min(frame.shape[:2]) / 2:
        square = _Square(frame, tuple(centre), reach)
        markers = np.ones((_SIDE, _SIDE), np.int32)
        cv2.circle(markers, (_SIDE // 2,) * 2, _SIDE // 2 - 2, 0, -1)
        for points, value, radius in ((inside, 2, _SIDE // 8), (outside, 1, 2)):
            for point in points:
                cv2.circle(markers, square.place(point), radius, value, -1)
        region = (cv2.watershed(square.picture, markers) == 2).view(np.uint8)
        x, y, width, height = cv2.boundingRect(region)
        corners = np.array([[x - 0.5, y - 0.5], [x + width + 0.5, y + height + 0.5]]) / square.zoom + square.origin
        candidates.append((_objectness(square.picture, region), tuple(corners.ravel().tolist())))
        reach *= _REACH_STEP
    return max(candidates)[1]


def _objectness(picture: Frame, region: NDArray[np.uint8]) -> float:
    """How round a region is, times how far its colours stand apart from those just outside it."""
    contours, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return 0.0
    contour = max(contours, key=cv2.contourArea)
    roundness = 4 * np.pi * cv2.contourArea(contour) / max(cv2.arcLength(contour, True), 1) ** 2
    lab = cv2.cvtColor(picture, cv2.COLOR_RGB2LAB) * np.array([0.3, 1, 1])  # Shade changes lightness most.
    rim = cv2.dilate(region, np.ones((9, 9), np.uint8)) > region
    within, around = lab[region > 0], lab[rim]
    gap = np.linalg.norm(within.mean(0) - around.mean(0))
    return float(roundness * gap / (np.sqrt(within.var(0).sum()) + 10))


class _Square:
    """The part of a frame within `reach` pixels of `centre`, scaled to `_SIDE`. The frame's edge is drawn out."""

    def __init__(self, frame: Frame, centre: Point, reach: float) -> None:
        self.size, self.zoom = frame.shape[:2], _SIDE / (2 * reach)
        self.origin = [centre[0] - reach, centre[1] - reach]
        shift = (0.5 - np.array(self.origin)) * 2 * self.zoom - 0.5
        twice = np.column_stack([np.eye(2) * 2 * self.zoom, shift])
        large = cv2.warpAffine(frame, twice, (2 * _SIDE, 2 * _SIDE), borderMode=cv2.BORDER_REPLICATE)
        self.picture = cv2.resize(large, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)

    def place(self, point: Point) -> tuple[int, int]:
        return int((point[0] - self.origin[0]) * self.zoom), int((point[1] - self.origin[1]) * self.zoom)

    def to_frame(self, pixels: Pixels) -> Pixels:
        back = np.column_stack([np.eye(2) / self.zoom, np.array(self.origin) + 0.5 / self.zoom - 0.5])
        smooth = cv2.GaussianBlur(pixels.astype(np.uint8) * 255, (0, 0), 0.8)
        return cv2.warpAffine(smooth, back, self.size[::-1]) > 127
