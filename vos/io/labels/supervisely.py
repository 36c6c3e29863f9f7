"""Supervisely JSON, for a picture or a video. The file is named after what it labels: `tree.jpg.json`."""

from functools import partial
from pathlib import Path
from typing import Any

from vos.io.labels.drawn import DrawnLabels, drawn_on, stated_size
from vos.io.labels.patch import decode_png
from vos.io.labels.shapes import Kind, Shape, coordinates, parse_int, rectangle, skip_shape

NAME = "Supervisely"
_KINDS: dict[str, Kind] = {"polygon": "polygon", "line": "line", "point": "point"}


def recognise(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("objects"), list) and "size" in document


def read(document: Any, source: Path) -> list[DrawnLabels]:
    size = stated_size(document["size"].get("height"), document["size"].get("width"))
    picture = partial(drawn_on, source=source, format=NAME, size=size)
    if "frames" not in document:
        shapes = [_shapes(entry, entry["classtitle"], None, source) for entry in document["objects"]]
        return [picture(None, shapes=[shape for parts in shapes for shape in parts])]
    tracks = {entry["key"]: (entry["classtitle"], number) for number, entry in enumerate(document["objects"], 1)}
    found = []
    for frame in document["frames"]:
        at, drawn = parse_int(frame["index"]), []
        for figure in frame["figures"]:
            label, track = tracks[figure["objectkey"]]
            drawn += _shapes(figure | figure["geometry"], label, track, source)
        found.append(picture(f"{at:05d}", shapes=drawn, frame=at, folders=(source.stem,)))
    return found


def _shapes(entry: dict[str, Any], label: str, track: int | None, source: Path) -> list[Shape]:
    shape, kind = partial(Shape, label=str(label or "").strip(), id=track), entry.get("geometrytype")
    if bitmap := entry.get("bitmap"):
        left, top = map(parse_int, bitmap["origin"])
        return [shape("bitmap", coordinates([]), decode=partial(decode_png, bitmap["data"], top, left))]
    if kind not in (*_KINDS, "rectangle", None):
        return skip_shape(kind, source)
    xy = coordinates(entry["points"]["exterior"])
    kind = kind or {1: "point", 2: "rectangle"}.get(len(xy), "polygon")  # Early exports do not say.
    if kind == "rectangle":  # Its corners are its first and last pixels.
        return [shape("box", rectangle([xy.min(0), xy.max(0) + 1]))]
    holes = entry["points"].get("interior") or ()
    return [shape(_KINDS[kind], xy), *(Shape("polygon", coordinates(hole), "background") for hole in holes)]
