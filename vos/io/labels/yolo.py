"""YOLO text: a class and then a box or a polygon on each line, in fractions of the picture's size."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from vos.core.errors import VosError
from vos.io.labels.drawn import DrawnLabels, drawn_on
from vos.io.labels.shapes import Shape, coordinates, rectangle, whole
from vos.io.labels.text import parsing, read_text

NAME = "YOLO"
_ROW = re.compile(r"^[^\S\n]*\d+(?:\.0+)?(?:[ \t\xa0,;]+[-+]?[\d.][\d.e+-]*){4}", re.MULTILINE | re.IGNORECASE)
_CLASS_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml", "data.yml")


def recognise(text: str) -> bool:
    return not text.strip() or bool(_ROW.search(text, 0, 10_000))


def read(text: str, source: Path) -> list[DrawnLabels]:
    classes = _classes(source)
    shapes: list[Shape] = []
    for number, line in enumerate(text.splitlines(), 1):
        row = line.partition("#")[0].strip().strip(",;")
        is_title = not shapes and row[:1].isalpha() and not re.search(r"\d\.\d.*\d\.\d", row)
        if row and not is_title:
            with parsing(source, NAME, f"line {number}"):
                shapes.append(_shape(row, classes))
    return [drawn_on(None, source, NAME, shapes, relative=True, classes=tuple(classes.values()))]


def _shape(row: str, classes: dict[int, str]) -> Shape:
    # A comma is a decimal mark only where there are no decimal points and something else separates.
    decimal_comma = "." not in row and len(row.replace(";", " ").split()) > 4 and ", " not in row
    first, *rest = row.replace(",", "." if decimal_comma else " ").replace(";", " ").split()
    if len(rest) < 4:
        raise ValueError("a class needs four numbers for a box, or six or more for a polygon")
    xy = coordinates(rest[: len(rest) // 2 * 2])  # An odd number at the end is a detector's confidence.
    if np.abs(xy).max() > 2:
        raise ValueError(f"{np.abs(xy).max():g} is not a fraction of the picture's size")
    label = classes.get(whole(first), str(whole(first)))
    if len(xy) == 2:
        return Shape("box", rectangle([xy[0] - xy[1] / 2, xy[0] + xy[1] / 2]), label)
    return Shape("polygon", xy, label)


def _classes(source: Path) -> dict[int, str]:
    """The names in the nearest class file. Labels lie up to two folders below it, as in `labels/train`."""
    for folder in source.absolute().parents[:3]:
        for name in _CLASS_FILES:
            if (file := folder / name).is_file():
                return _names(file, read_text(file))
    return {}


@lru_cache(maxsize=8)
def _names(file: Path, text: str) -> dict[int, str]:
    if file.suffix in (".txt", ".names"):
        return dict(enumerate(line.strip() for line in text.splitlines() if line.strip()))
    import yaml

    try:
        with parsing(file, "YOLO class list"):
            names = {str(key).lower(): value for key, value in (yaml.safe_load(text) or {}).items()}.get("names") or []
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {whole(key): name for key, name in pairs if isinstance(name, str)}
    except yaml.YAMLError as error:
        raise VosError("is not valid YAML", "Mend it, or list the names in classes.txt.", path=file) from error
