"""How far things moved between two frames."""

import math
import weakref
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame
from vos.vision.blocks import Floats, describe, match, worst_mismatch
from vos.vision.scaling import shrink

FLOW_PIXELS = 480 * 854
"""Flow is found on a picture of at most a quarter of this area, and is not worth reading on one of more."""
REACH = 0.1
"""The neighbourhood that gives the scene's motion, as a share of the frame's longer side."""
MISMATCH, LEAST_OVERLAP = 0.5, 0.025
LEAST_TEXTURE = 0.3
"""With less of the picture textured, finding no match is no sign of a cut."""
LEAST_SIDE = 64
"""DIS flow refuses or crashes on thinner pictures."""
_LATTICE = np.indices((12, 12)).reshape(2, -1).T / 11


def texture(picture: Frame, reach: int = 21) -> NDArray[np.uint8]:
    """Local contrast, which exposure and shade leave alone."""
    light = cv2.log(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) + np.float32(20))
    return np.asarray(cv2.addWeighted(light, 110, cv2.blur(light, (reach, reach)), -110, 128, dtype=cv2.CV_8U))


def flow_finder(*, halvings: int = 1) -> Any:
    """DIS (Kroeger et al. 2016). Each halving of the flow's resolution leaves a third of the cost."""
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(halvings)
    finder.setVariationalRefinementIterations(0)
    return finder


class FrameFeatures:
    """What `Motion` needs of one frame, which is a small part of its bytes. Keep it for the next frame's motion."""

    def __init__(self, grey: NDArray[np.uint8], size: Sequence[int]) -> None:
        self.grey = grey
        self.size = np.array(size)
        """The frame's width and height."""
        self._motion: tuple[weakref.ref[FrameFeatures], Motion] | None = None

    @classmethod
    def of(cls, frame: "Frame | FrameFeatures") -> "FrameFeatures":
        if isinstance(frame, FrameFeatures):
            return frame
        size = np.array(frame.shape[1::-1])
        small = np.maximum(np.rint(size * min(1, math.sqrt(FLOW_PIXELS / 4 / size.prod()))), LEAST_SIDE).astype(int)
        return cls(shrink(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), small.tolist()), size.tolist())

    @cached_property
    def blocks(self) -> Floats:
        return describe(self.grey)

    def motion_from(self, before: "FrameFeatures") -> "Motion":
        """It is found once, however many stages ask."""
        if self._motion is None or self._motion[0]() is not before:
            self._motion = weakref.ref(before), Motion(before, self)
        return self._motion[1]


class Motion:
    """Dense optical flow, read robustly so that a passing leaf carries nothing off.

    Where flow from rest leaves any part of the picture unexplained, block matching over the whole picture gives it a
    new start. So things may move by half a picture, and near things otherwise than far ones.
    """

    def __init__(self, before: Frame | FrameFeatures, after: Frame | FrameFeatures) -> None:
        first, second = FrameFeatures.of(before), FrameFeatures.of(after)
        small = first.grey.shape[::-1]
        self._scale, self._size = small / first.size, first.size
        self._greys, self._leaving = (first.grey, second.grey), np.zeros_like(first.grey)
        self._flow = flow_finder().calc(*self._greys, None)
        self.overlap = 1.0
        """The share of the texture that was surely found in the second frame; 1 if there was no need to search."""
        self.is_cut = False
        """Whether the frames have no more in common than unrelated pictures do. The flow then means nothing."""
        if worst_mismatch(first.blocks, second.blocks, self._flow) > MISMATCH:
            matches = match(first.blocks, second.blocks)
            self.overlap = float(matches.sure.mean() / max(matches.textured, LEAST_TEXTURE))
            self.is_cut = self.overlap < LEAST_OVERLAP and matches.textured >= LEAST_TEXTURE
            shifts = matches.shifts * np.divide(small, first.blocks.shape[1::-1]).astype(np.float32)
            self._flow, self._leaving = (
                cv2.resize(grid, small, interpolation=cv2.INTER_NEAREST_EXACT)
                for grid in (shifts, matches.leaving.view(np.uint8))
            )
            self._refine(halvings=1)

    def refined(self) -> "Motion":
        """The same at twice the resolution, for about twice the cost again."""
        finer = copy(self)
        finer._refine(halvings=0)
        return finer

    def _refine(self, *, halvings: int) -> None:
        start, self._flow = self._flow, flow_finder(halvings=halvings).calc(*self._greys, self._flow.copy())
        cv2.copyTo(start, self._leaving, self._flow)  # What leaves the picture has no match, so keeps its start.

    def at(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """The xy shift of each of (..., 2) xy points of the first frame."""
        places = (points.clip(0, self._size - 1) * self._scale).astype(int)
        return np.asarray(self._flow[places[..., 1], places[..., 0]] / self._scale)

    def around(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """The shift of the scene round each of (K, 4) boxes, or of the picture's nearest part for one outside."""
        return np.asarray(self._fit(boxes)[:, 0])

    def camera(self) -> tuple[NDArray[np.float64], float]:
        """The xy shift of the picture's middle, in picture widths and heights, and how much the scene grew."""
        ((shift, along_x, along_y),) = self._fit(np.array([[0.0, 0.0, *self._size]]))
        return shift / self._size, float(np.clip(1 + (along_x[0] + along_y[1]) / 2, 0.5, 2))

    def _fit(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """(K, 3, 2): the shift at each box's centre, and its change a pixel along x and along y."""
        reach = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True), REACH * self._size.max())
        # Flow is poor at the very edge, where things come and go. What is beyond it moves as what lies further in.
        centres, inset = (boxes[:, :2] + boxes[:, 2:]) / 2, np.minimum(REACH * self._size.max(), self._size / 2)
        centres = np.where((centres < 0) | (centres > self._size), centres.clip(inset, self._size - inset), centres)
        low, high = (centres - reach).clip(0), (centres + reach).clip(max=self._size)
        points = low[:, None] + _LATTICE * (high - low)[:, None]  # (K, P, 2)
        shifts, offsets = self.at(points) * self._scale, (points - centres[:, None]) / reach[:, None]
        # An affine fit, refitted with ever less weight on the points that disagree with it.
        terms = np.concatenate([np.ones_like(offsets[..., :1]), offsets], 2)
        nearness = np.exp(-1.5 * np.einsum("kpc,kpc->kp", offsets, offsets))
        misfit = shifts - np.median(shifts, axis=1, keepdims=True)
        for tolerance in (1.5, 1, 0.5):
            weights = nearness / (1 + np.einsum("kpc,kpc->kp", misfit, misfit) / tolerance**2) ** 2
            weighted = terms.mT * weights[:, None]
            affine = np.linalg.solve(weighted @ terms + np.diag([0, 0.01, 0.01]), weighted @ shifts)
            misfit = shifts - terms @ affine
        affine[:, 1:] /= reach[:, None]
        return np.asarray(affine / self._scale)

    def warp(self, *maps: NDArray[Any]) -> tuple[list[NDArray[Any]], NDArray[np.bool_]]:
        """(H, W, C) maps of the first frame as the second would show them, and where the first showed that place."""
        back, size = -self._flow, maps[0].shape[1::-1]
        for _ in range(3):  # The flow's inverse, as the fixed point of back(x) = -flow(x + back(x)).
            back = -_sample(self._flow, _places(back))
        places = _places(cv2.resize(back, size) * (np.divide(size, self._size) / self._scale).astype(np.float32))
        inside = cv2.inRange(places, (-0.5, -0.5), (size[0] - 0.5, size[1] - 0.5)) > 0
        return [_sample(each, places) for each in maps], inside


def _places(flow: Floats) -> Floats:
    """Where each pixel goes. It overwrites `flow`."""
    flow[..., 0] += np.arange(flow.shape[1], dtype=np.float32)
    flow[..., 1] += np.arange(flow.shape[0], dtype=np.float32)[:, None]
    return flow


def _sample(maps: NDArray[Any], places: Floats) -> NDArray[Any]:
    return np.asarray(cv2.remap(maps, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
