"""Points as records with named fields, which is what both CSV and JSON hold."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from vos.io.images import IMAGE_SUFFIXES
from vos.io.labels.drawn import DrawnLabels, drawn_on
from vos.io.labels.names import fold
from vos.io.labels.shapes import ID_KEYS, Shape, as_name, coordinates, id_in
from vos.io.labels.table import column_name
from vos.io.labels.text import parsing

_AXIS = "(c|center|centre|centroid|point|pos|pixel)?{0}|{0}(c|center|centre|coord|coordinate|pos|px|pixels?)|{1}"
_FIELDS = {
    "x": _AXIS.format("x", "col|column|axis1"),
    "y": _AXIS.format("y", "row|axis0"),
    "radius": "r|radius(px)?",
    "label": "(class|label|category)(name)?|type|kind",
    "image": "(image|img|file|photo|picture)(id|file)?(name|path)?|path",
    "frame": "frame(id|index|number|no)?",
    "video": "video|sequence|clip",
    "track": "|".join(map(column_name, ID_KEYS)),
    "id": "id",
    "name": "name",
}


@lru_cache(maxsize=64)
def fields_of(names: tuple[str, ...]) -> dict[str, str]:
    """For each field that the names provide, the name that holds it."""
    plain = {name: column_name(name) for name in names}
    fields = {}
    for field, pattern in _FIELDS.items():
        found = [name for name in names if re.fullmatch(pattern, plain[name])]
        if field in ("x", "y"):  # In an orchard's table, `row` beside `y` is the row of trees.
            found = [name for name in found if field in plain[name]] or found
            if len(found) > 1:
                raise ValueError(f"both {found[0]!r} and {found[1]!r} could be {field}; keep one")
        if found:
            fields[field] = min(found, key=lambda name: plain[name].endswith("id"))
    if plain.get(fields.get("x", "")) == "x" and {"w", "width"} & set(plain.values()):
        raise ValueError("x and y beside a width could be a corner or a centre; for centres, call them cx and cy")
    return fields


def read_points(records: Iterable[tuple[str, dict[str, Any]]], source: Path, format: str) -> list[DrawnLabels]:
    """Records come with their place in the file. One without coordinates says that its picture has no fruit."""
    pictures: dict[str | None, list[Shape]] = {}
    spellings: dict[str, str] = {}
    for place, record in records:
        with parsing(source, format, place):
            values = {field: record[name] for field, name in fields_of(tuple(record)).items()}
            picture = _picture(values)
            shapes = pictures.setdefault(picture and spellings.setdefault(fold(picture), picture), [])
            if any(values.get(axis) not in (None, "") for axis in "xy"):
                shapes.append(_shape(values))
    if any(pictures.values()) and not any(_is_prose(name) for name, shapes in pictures.items() if shapes):
        # A note under a table stands in the column of names, but is no picture without fruit.
        pictures = {name: shapes for name, shapes in pictures.items() if not _is_prose(name)}
    if None in pictures and not pictures[None] and len(pictures) > 1:
        del pictures[None]
    if None in pictures and len(pictures) > 1:
        raise ValueError("some points do not say which picture they are in")
    every = [shape.xy for shapes in pictures.values() for shape in shapes]
    relative = all(0 <= xy.min() <= xy.max() <= 1 for xy in every) and any((xy % 1).any() for xy in every)
    return [
        drawn_on(name, source, format, shapes, relative=relative, reviewed=True)
        for name, shapes in (pictures or {None: []}).items()
    ]


def names_picture(value: object) -> bool:
    return isinstance(value, str) and f".{value.rpartition('.')[2].strip().lower()}" in IMAGE_SUFFIXES


def _is_prose(name: str | None) -> bool:
    return name is not None and not names_picture(name) and not re.fullmatch(r"\S*[^\W_]\S*( \S*\d\S*)?", name)


def _picture(values: dict[str, Any]) -> str | None:
    if names_picture(values.get("name")):
        values.setdefault("image", values.pop("name"))
    name = next((as_name(values[key]) for key in ("image", "frame") if values.get(key) not in (None, "")), None)
    return f"{as_name(values['video'])}/{name}" if name and values.get("video") else name


def _shape(values: dict[str, Any]) -> Shape:
    if any(values.get(axis) in (None, "") for axis in "xy"):
        raise ValueError("a point needs both x and y")
    # In a table of photos, `id` merely numbers the rows.
    numbered = "image" not in values and as_name(values.get("id", "")).isdecimal()
    label = values.get("label", values.get("name"))
    return Shape(
        "point",
        coordinates([values["x"], values["y"]]),
        label="" if label is None else as_name(label),
        id=id_in(values, ("track", "id") if numbered else ("track",)),
        radius=float(values.get("radius") or 0),
    )
