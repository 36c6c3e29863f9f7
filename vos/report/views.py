"""Each fruit's diameter, colour and crop, taken from its best views as the frames go by."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Frame, Mask
from vos.report.anchors import view_quality
from vos.report.circle import Circle, fit_circle
from vos.report.tables import Rows, boxes_of

CROP_SIDE = 128
_VIEWS = 3
_MARGIN, _MIN_CROP = 1.45, 48
_SHARED_FRAME_BONUS = 0.015
"""Favours frames whose number divides by 2, 4, 8 or 16, so that fruit share frames and fewer are decoded."""

Colour = tuple[int, int, int]


class View(NamedTuple):
    frame: int
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Appearance:
    """What one fruit looks like."""

    diameter: float
    """In pixels, hidden parts included."""
    seen: float | None
    """The share of its outline that showed. None where there were only boxes."""
    colour: Colour | None = None
    """Median sRGB. This and the crop are None if the video could not be opened."""
    crop: bytes | None = None
    """A square JPEG round the best view."""


def choose_views(rows: Rows) -> tuple[View, ...]:
    """Up to three of one fruit's rows, the best first."""
    halvings = np.log2(np.gcd(rows["frame"], 16))
    best = rows[np.argsort(-view_quality(rows) * (1 + _SHARED_FRAME_BONUS * halvings), kind="stable")[:_VIEWS]]
    return tuple(map(View._make, np.c_[best["frame"], boxes_of(best).round()].astype(int).tolist()))


class Measurer:
    """Measures the fruit whose `views` are given by id. Add each of `frames`, in any order."""

    def __init__(self, views: Mapping[int, tuple[View, ...]]) -> None:
        self._views = views
        self.frames: dict[int, list[tuple[int, View]]] = defaultdict(list)
        for key, chosen in views.items():
            for view in chosen:
                self.frames[view.frame].append((key, view))
        self.picture_frames = {chosen[0].frame for chosen in views.values()}
        """The frames of which the picture is needed, and not only the mask."""
        self._circles: dict[int, list[Circle]] = defaultdict(list)
        self._colours_and_crops: dict[int, tuple[Colour, bytes]] = {}

    def add_frame(self, frame: int, picture: Frame | None, mask: Mask | None, pixel_aspect: float = 1) -> None:
        """Without a mask, the diameter is the box's longer side, since a leaf seldom shortens both."""
        for key, view in self.frames.pop(frame, ()):
            box = np.s_[max(view.top, 0) : max(view.bottom, 0), max(view.left, 0) : max(view.right, 0)]
            visible = None if mask is None or not (inside := mask[box] == key).any() else inside
            longer = max((view.right - view.left) * pixel_aspect, view.bottom - view.top)
            self._circles[key].append(Circle(longer, None) if visible is None else fit_circle(visible, pixel_aspect))
            if picture is not None and view == self._views[key][0] and picture[box].size:
                self._colours_and_crops[key] = _colour(picture[box], visible), _crop(picture, view)

    def results(self) -> dict[int, Appearance]:
        """The fruit whose views have all been added, each with its circle of median diameter."""
        return {
            key: Appearance(
                *sorted(found, key=lambda each: each.diameter)[len(found) // 2], *self._colours_and_crops.get(key, ())
            )
            for key, found in self._circles.items()
            if len(found) == len(self._views[key])
        }


def hue_angles(colours: list[Colour]) -> list[float]:
    """CIELAB hue angles in degrees, from -90 (blue) through 0 (red) and 90 (yellow) to 270."""
    if not colours:
        return []
    _, a, b = cv2.cvtColor(np.array([colours], np.float32) / 255, cv2.COLOR_RGB2LAB)[0].T
    return ((np.degrees(np.arctan2(b, a)) + 90) % 360 - 90).tolist()


def shrink_crop(crop: bytes, side: int) -> bytes:
    picture = cv2.imdecode(np.frombuffer(crop, np.uint8), cv2.IMREAD_COLOR)
    return _jpeg(cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA))


def _colour(patch: Frame, visible: NDArray[np.bool_] | None) -> Colour:
    """The median of the pixels far from the edge, where neither leaves nor background bleed in."""
    shape = np.ones(patch.shape[:2], bool) if visible is None else visible
    depth = cv2.distanceTransform(np.pad(shape, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    pixels = patch[depth >= depth.max() * (0.5 if visible is None else 0.25)]
    red, green, blue = np.median(pixels[:: len(pixels) // 500 + 1], axis=0).round().astype(int).tolist()
    return red, green, blue


def _crop(picture: Frame, view: View) -> bytes:
    height, width = picture.shape[:2]
    side = min(max(_MIN_CROP, round(_MARGIN * max(view.right - view.left, view.bottom - view.top))), height, width)
    left = min(max((view.left + view.right - side) // 2, 0), width - side)
    top = min(max((view.top + view.bottom - side) // 2, 0), height - side)
    square = picture[top : top + side, left : left + side]
    interpolation = cv2.INTER_AREA if side > CROP_SIDE else cv2.INTER_CUBIC
    return _jpeg(
        cv2.cvtColor(cv2.resize(square, (CROP_SIDE, CROP_SIDE), interpolation=interpolation), cv2.COLOR_RGB2BGR)
    )


def _jpeg(bgr: Frame) -> bytes:
    return bytes(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 78, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1])
