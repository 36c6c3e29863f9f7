"""LabelMe JSON, which AnyLabeling also writes. `group_id` is the object's id."""

import base64
import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vos.io.images import MAX_PIXELS
from vos.io.labels.drawn import DrawnLabels, drawn_on, stated_size
from vos.io.labels.patch import Patch
from vos.io.labels.shapes import Kind, Shape, coordinates, ellipse, id_in, rectangle
from vos.io.labels.text import parsing

NAME = "LabelMe"
_KINDS: dict[str, Kind] = {"polygon": "polygon", "line": "line", "linestrip": "line"}


def recognise(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def read(document: Any, source: Path) -> list[DrawnLabels]:
    shapes = []
    for number, entry in enumerate(document["shapes"], 1):
        with parsing(source, NAME, f"shape {number}"):
            shapes += _shapes(entry)
    size = stated_size(document.get("imageheight"), document.get("imagewidth"))
    return [drawn_on(document.get("imagepath") or None, source, NAME, shapes, size=size)]


def _shapes(entry: dict[str, Any]) -> list[Shape]:
    shape = partial(Shape, label=str(entry.get("label") or ""), id=id_in(entry, ("group_id",)))
    kind, xy = (entry.get("shape_type") or "polygon").strip().lower(), coordinates(entry["points"])
    if kind in _KINDS:
        return [shape(_KINDS[kind], xy)]
    if kind in ("rectangle", "rotation", "oriented_rectangle"):
        return [shape("box", xy if len(xy) == 4 else rectangle(xy))]
    if kind == "circle":
        centre, rim = xy
        return [shape("polygon", ellipse(centre, [np.hypot(*(rim - centre))] * 2))]
    if kind in ("point", "points"):
        return [shape("point", point[None]) for point in xy]
    if kind == "mask":
        left, top = xy.min(0).astype(int).tolist()
        return [shape("bitmap", coordinates([]), decode=partial(_decode, entry["mask"], top, left))]
    raise ValueError(f"there is no shape type {kind!r}")


def _decode(encoded: str, top: int, left: int) -> Patch:
    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return Patch(top, left, np.asarray(image.convert("L")) > 0)
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError("a mask shape is garbled or too large") from error
