"""Drawn shapes, and the pixels that they cover. Pixel (0, 0) is the square from (0, 0) to (1, 1), as in COCO."""

import logging
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vos.core.types import Points, Size
from vos.io.labels.names import fold
from vos.io.labels.patch import Patch, decode_columns
from vos.io.labels.text import MAX_COORDINATE, MAX_OBJECTS

Kind = Literal["polygon", "bitmap", "box", "line", "point"]

ID_KEYS = ("track_id", "trackid", "instance_id", "object_id", "fruit_id")
_BACKGROUND = {"background", "bg", "negative", "ignore"}
_POINT_RADIUS = 3
_LINE_WIDTH = 5


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """An object, or a part of one."""

    kind: Kind
    xy: Points
    """Corners, in order. A point has one and a bitmap none."""
    label: str = ""
    id: int | None = None
    """The user's id, which holds across frames."""
    group: object = None
    """Joins the parts of an object that has no id. If it is a number, the object takes that."""
    layer: int = 0
    radius: float = 0
    score: float = 1
    interpolated: bool = False
    """Whether the tool carried it over from another frame."""
    decode: Callable[[], Patch] | None = None

    def __post_init__(self) -> None:
        if self.id is not None and not 0 <= self.id <= MAX_OBJECTS:
            raise ValueError(f"id {self.id} is not between 0 and {MAX_OBJECTS:,}")
        if not 0 <= self.radius <= MAX_COORDINATE:
            raise ValueError(f"{self.radius} is not a radius")
        if not math.isfinite(self.score):
            raise ValueError(f"{self.score} is not a score")
        if self.decode is None and not len(self.xy):
            raise ValueError(f"a {self.kind} has no coordinates")

    @property
    def is_background(self) -> bool:
        return fold(self.label).strip("_") in _BACKGROUND

    def patch(self, size: Size) -> Patch:
        """Its pixels in a picture of this size. Only its own box is drawn, so that cost follows its area."""
        if self.decode is not None:
            return self.decode().within(size)
        xy = self.xy
        if self.kind == "point":
            xy = ellipse(xy[0] + 0.5, [self.radius or _POINT_RADIUS] * 2)
        margin = _LINE_WIDTH if self.kind == "line" else 1
        corner = np.clip(np.floor(xy.min(0)) - margin, 0, size[::-1]).astype(int)
        width, height = (np.clip(np.ceil(xy.max(0)) + margin, 0, size[::-1]).astype(int) - corner).tolist()
        pixels = np.zeros((height, width), bool)
        if pixels.size:
            pixels = (_stroke if self.kind == "line" else _fill)(xy - corner, height, width)
            x, y = np.floor(xy.mean(0) - corner).astype(int)
            if not pixels.any() and 0 <= x < width and 0 <= y < height:
                pixels[y, x] = True  # An object thinner than a pixel still counts.
        return Patch(int(corner[1]), int(corner[0]), pixels)


def _fill(xy: NDArray[Any], height: int, width: int) -> NDArray[np.bool_]:
    from pycocotools.mask import frPyObjects

    if len(xy) < 3:
        return np.zeros((height, width), bool)
    # The rasteriser allocates for every step along the outline, in the picture or not.
    if np.abs(np.diff(xy, axis=0)).sum() > 5 * MAX_COORDINATE:
        raise ValueError(f"an outline is over {5 * MAX_COORDINATE:,} pixels long")
    (runs,) = frPyObjects([xy.ravel().tolist()], height, width)
    patch, pixels = decode_columns(runs["counts"].decode(), (height, width)), np.zeros((height, width), bool)
    pixels[patch.window] = patch.pixels
    return pixels


def _stroke(xy: NDArray[Any], height: int, width: int) -> NDArray[np.bool_]:
    from PIL import Image, ImageDraw

    canvas = Image.new("1", (width, height))
    ImageDraw.Draw(canvas).line(xy.ravel().tolist(), fill=1, width=_LINE_WIDTH)
    return np.array(canvas)


def skip_shape(kind: object, source: Path) -> list[Shape]:
    logging.getLogger("vos").warning("%r: shapes of the type %r are left out.", str(source), kind)
    return []


def coordinates(values: ArrayLike) -> Points:
    """Pairs, or x and y in turn, as (N, 2)."""
    xy = np.asarray(values, np.float64)
    if xy.size % 2 or (xy.ndim > 1 and xy.shape[-1] != 2):
        raise ValueError("coordinates do not come in pairs")
    if not (np.abs(xy) <= MAX_COORDINATE).all():
        raise ValueError(f"a coordinate is missing or over {MAX_COORDINATE:,}")
    return xy.reshape(-1, 2).astype(np.float32)


def rectangle(corners: ArrayLike, degrees: float = 0) -> Points:
    """The four corners, from two opposite ones."""
    first, last = coordinates(corners)
    return _rotated(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (last - first) / 2, (first + last) / 2, degrees)


def ellipse(centre: ArrayLike, radii: ArrayLike, degrees: float = 0) -> Points:
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return _rotated(np.c_[np.cos(angles), np.sin(angles)] * coordinates(radii), coordinates(centre), degrees)


def _rotated(offsets: NDArray[Any], centre: NDArray[Any], degrees: float) -> Points:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return coordinates(offsets @ np.array([[cos, sin], [-sin, cos]]) + centre)


def parse_int(value: Any) -> int:
    """A whole number, however it is spelled: 3, "3" or 3.0."""
    number = float(as_name(value) if isinstance(value, str) else value)
    if not number.is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return int(number)


def as_name(value: Any) -> str:
    """A name or key as text. pandas and spreadsheets write 5 as `5.0` or `5,00`; `5,000` may be thousands."""
    return re.sub(r"^(\d+)[.,](?!000$)0+$", r"\1", str(value).strip())


def id_in(fields: Mapping[str, Any], keys: tuple[str, ...] = ID_KEYS) -> int | None:
    """The id under the first of `keys` that holds one. Trackers write -1 for none."""
    ids = (parse_int(fields[key]) for key in keys if fields.get(key) not in (None, ""))
    return next((found for found in ids if found >= 0), None)
