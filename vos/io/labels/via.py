"""VGG Image Annotator 1 and 2: projects, and JSON and CSV exports."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vos.io.labels.drawn import DrawnLabels, drawn_on
from vos.io.labels.shapes import ID_KEYS, Shape, as_name, coordinates, ellipse, id_in, rectangle, skip_shape
from vos.io.labels.table import Table
from vos.io.labels.text import parse_json, parsing

NAME = "VIA"
_CLASS_KEYS = ("class", "label", "name", "category", "type")


def _entries(document: Any) -> list[Any]:
    if isinstance(document, dict):
        document = document.get("_via_img_metadata", document)
    return list(document.values()) if isinstance(document, dict) else document


def recognise(document: Any) -> bool:
    return any(isinstance(entry, dict) and "regions" in entry for entry in _entries(document) or ())


def read(document: Any, source: Path) -> list[DrawnLabels]:
    return [_picture(entry["filename"], _entries(entry["regions"]), source) for entry in _entries(document)]


def is_header(names: list[str]) -> bool:
    return "regionshapeattributes" in names


def read_table(table: Table, source: Path) -> list[DrawnLabels]:
    regions: dict[str, list[dict[str, Any]]] = {}
    for line, row in table:
        with parsing(source, NAME, f"line {line}"):
            found = regions.setdefault(row["filename"], [])
            if outline := parse_json(row["regionshapeattributes"] or "{}"):
                attributes = parse_json(row.get("regionattributes") or "{}")
                found.append({"shape_attributes": outline, "region_attributes": attributes})
    return [_picture(name, found, source) for name, found in regions.items()]


def _picture(name: str, regions: Iterable[Any], source: Path) -> DrawnLabels:
    with parsing(source, NAME, repr(name)):
        return drawn_on(name or "", source, NAME, [shape for region in regions for shape in _shapes(region, source)])


def _shapes(region: dict[str, Any], source: Path) -> list[Shape]:
    at, attributes = region["shape_attributes"], region.get("region_attributes") or {}
    numbers = {key: value for key, value in attributes.items() if as_name(value).isdecimal()}
    shape = partial(Shape, label=_class(attributes), id=id_in(numbers, (*ID_KEYS, "id")))
    kind = str(at["name"]).strip().lower()
    if kind not in ("polygon", "polyline", "rect", "point", "circle", "ellipse"):
        return skip_shape(kind, source)
    if kind in ("polygon", "polyline"):  # People outline fruit with both tools.
        xy = coordinates(list(zip(at["all_points_x"], at["all_points_y"], strict=True)))
        return [shape("polygon" if len(xy) > 2 else "line", xy)]
    if kind == "rect":
        corner, extent = coordinates([at["x"], at["y"], at["width"], at["height"]])
        return [shape("box", rectangle([corner, corner + extent]))]
    centre = coordinates([at["cx"], at["cy"]])
    if kind == "point":
        return [shape("point", centre)]
    radii = [at["r"]] * 2 if kind == "circle" else [at["rx"], at["ry"]]
    return [shape("polygon", ellipse(centre, radii, np.degrees(float(at.get("theta", 0)))))]


def _class(attributes: dict[str, Any]) -> str:
    """Users name their own attributes. The class is under a usual name, or else it is the first."""
    others = [key for key in attributes if key not in (*ID_KEYS, "id")]
    value = next((attributes[key] for key in (*_CLASS_KEYS, *others) if attributes.get(key)), "")
    return next((key for key, ticked in value.items() if ticked), "") if isinstance(value, dict) else str(value)
