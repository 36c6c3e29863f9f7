"""LabelMe JSON, which AnyLabeling also writes. `group_id` is the object's id."""

import base64
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vos.io.labels.drawn import DrawnLabels, drawn_on, stated_size
from vos.io.labels.patch import decode_png
from vos.io.labels.shapes import Kind, Shape, coordinates, ellipse, id_in, rectangle, skip_shape
from vos.io.labels.text import parse_json, parsing, read_text

NAME = "LabelMe"
_PNG = b"\x89PNG"
_KINDS: dict[str, Kind] = {"polygon": "polygon", "quadrilateral": "polygon", "line": "line", "linestrip": "line"}


def recognise(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def read(document: Any, source: Path) -> list[DrawnLabels]:
    shapes = []
    for number, entry in enumerate(document["shapes"], 1):
        with parsing(source, NAME, f"shape {number}"):
            shapes += _shapes(entry, source)
    size = stated_size(document.get("imageheight"), document.get("imagewidth"))
    more = {"size": size, "embedded": bool(document.get("imagedata")), "reviewed": not document["shapes"]}
    return [drawn_on(document.get("imagepath") or None, source, NAME, shapes, **more)]


def unpack_picture(labels: DrawnLabels) -> Path:
    """Save the embedded picture for as long as this process runs, in a folder named as the label file's is."""
    with parsing(labels.source, NAME, "imageData"):
        data = base64.b64decode(parse_json(read_text(labels.source))["imagedata"])
    folder = Path(_scratch(labels.source.parent).name, labels.source.parent.name)
    folder.mkdir(exist_ok=True)
    (file := folder / f"{labels.source.stem}{'.png' if data.startswith(_PNG) else '.jpg'}").write_bytes(data)
    return file


@cache
def _scratch(home: Path) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="vos-")


def _shapes(entry: dict[str, Any], source: Path) -> list[Shape]:
    shape = partial(Shape, label=str(entry.get("label") or ""), id=id_in(entry, ("group_id",)))
    kind, xy = (entry.get("shape_type") or "polygon").strip().lower(), coordinates(entry.get("points") or [])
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
        return [shape("bitmap", coordinates([]), decode=partial(decode_png, entry["mask"], top, left))]
    return skip_shape(kind, source)
