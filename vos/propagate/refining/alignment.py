"""Laying an object's first close-up over its present one, to within a pixel, whatever passes in front."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame
from vos.nn.refiner import SIDE
from vos.propagate.refining.square import Bytes, Square
from vos.vision.motion import flow_finder, texture

Floats = NDArray[np.float32]

CELLS = SIDE // 4
MISFIT = 0.6
"""A place is half believed where the two pictures differ by this share of its contrast."""
STRAY = 10
"""And where it moves this many pixels apart from the rest, as a leaf in front does."""
FOUND, PULL = 0.32, 0.4
"""The least correlation that a search accepts, and what it gives up for lying a whole side away."""
_PLACES = np.dstack(np.meshgrid(np.arange(SIDE), np.arange(SIDE))).astype(np.float32)
_MIDDLE = np.outer(*[cv2.getGaussianKernel(CELLS, CELLS / 4)] * 2).astype(np.float32)


class Alignment(NamedTuple):
    flow: Floats
    """(CELLS, CELLS, 2): from each place of the present close-up to the same in the first, in its pixels."""
    shift: Floats
    """(2,): the flow of the whole."""
    agreement: Floats
    """(CELLS, CELLS): from 0 to 1, how alike the two then are."""
    fit: float
    """From 0 to 1, how much of the middle's texture agrees and moves as one."""
    support: float
    """From 0 to 1, how much of the middle tells of the shift."""


def warp(maps: Bytes, flow: Floats, border: int = cv2.BORDER_CONSTANT) -> Bytes:
    places = _PLACES + cv2.resize(flow, (SIDE, SIDE))
    return np.asarray(cv2.remap(maps, places, None, cv2.INTER_LINEAR, borderMode=border))


class Aligner:
    def __init__(self) -> None:
        self._flow = flow_finder()
        self._flow.setGradientDescentIterations(12)

    def __call__(self, now: Bytes, first: Bytes, guess: Floats) -> Alignment:
        """Align two `texture`s, starting from the flow `guess`."""
        first = warp(first, guess, cv2.BORDER_REPLICATE)
        rest = self._flow.calc(now, first, None)
        misfit = _coarse(cv2.absdiff(now, warp(first, rest, cv2.BORDER_REPLICATE)))
        contrast = _coarse(cv2.absdiff(now, cv2.blur(now, (9, 9))))
        agreement = 1 / (1 + (misfit / (MISFIT * (contrast + 3))) ** 2) ** 2
        flow = guess + cv2.resize(rest, (CELLS, CELLS), interpolation=cv2.INTER_AREA)

        textured = contrast / (contrast + 5)
        weights = agreement * textured
        votes = (weights * _MIDDLE).ravel()
        shift = np.array([_median(flow[..., axis].ravel(), votes) for axis in (0, 1)])
        apart = np.einsum("yxc,yxc->yx", flow - shift, flow - shift) / STRAY**2
        weights = (weights / (1 + apart) ** 2)[..., None]
        fit = float((weights[..., 0] * _MIDDLE).sum() / (textured * _MIDDLE).sum().clip(1e-3))
        sums = cv2.GaussianBlur(np.concatenate([flow * weights, weights], 2), (0, 0), 1)
        flow = (sums[..., :2] + 0.003 * shift) / (sums[..., 2:] + 0.003)
        return Alignment(flow, shift, agreement, fit, min(1.0, 10 * float(votes.sum())))


def search(frame: Frame, first: Bytes, centre: NDArray[np.float64], side: int) -> NDArray[np.float64]:
    """Where within half a side of `centre` the frame clearly has the texture `first`; failing that, `centre`."""
    wide = Square.around(centre, 2 * side)
    if not wide.is_in(frame.shape):
        return centre
    around = texture(wide.enlarge(frame[wide.pixels], cv2.BORDER_REPLICATE), reach=11)
    middle = cv2.resize(first, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)[6:-6, 6:-6]
    scores = cv2.matchTemplate(around, middle, cv2.TM_CCOEFF_NORMED)
    steps = (np.arange(len(scores)) - len(scores) // 2) / (SIDE / 2)
    _, best, _, place = cv2.minMaxLoc(scores - PULL * (steps[:, None] ** 2 + steps**2))
    return wide.centre + steps[list(place)] * side if best > FOUND else centre


def _coarse(differences: Bytes) -> Floats:
    cells = cv2.resize(differences, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.boxFilter(cells, cv2.CV_32F, (3, 3)))


def _median(values: Floats, weights: Floats) -> np.float32:
    order = values.argsort()
    running = weights[order].cumsum()
    return np.float32(values[order[running.searchsorted(running[-1] / 2)]])
