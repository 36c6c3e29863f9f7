"""Points in JSON: a list for one picture, or lists by the picture's name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.points import fields_of, names_picture, read_points

NAME = "JSON points"
_BACKGROUND_KEYS = ("background", "background_points", "negative")


def recognise(document: Any) -> bool:
    if isinstance(document, dict) and "points" not in document:
        lists = all(isinstance(value, list | dict) for value in document.values())
        return lists and any(
            _holds_points(value) or (names_picture(key) and value == []) for key, value in document.items()
        )
    return document == [] or _holds_points(document)


def _holds_points(value: Any) -> bool:
    if isinstance(value, dict):
        return isinstance(value.get("points"), list)
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, dict):
        return _holds_points(first) or {"x", "y"} <= {field for key in first for field in fields_of((key,))}
    return isinstance(first, list) and len(first) in (2, 3) and not any(isinstance(v, list | dict) for v in first)


def read(document: Any, source: Path) -> list[DrawnLabels]:
    records: Iterator[dict[str, Any]]
    if isinstance(document, dict) and "points" not in document:
        records = (record for name, value in document.items() for record in _records(value, {"image": name}))
    else:
        records = _records(document, {})
    return read_points(((repr(record)[:100], record) for record in records), source, NAME)


def _records(value: Any, shared: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        shared = shared | {
            key: value[key] for key in value if fields_of((key,)).keys() & {"image", "frame", "label", "id", "track"}
        }
        points = value["points"]
        # Segment Anything's prompts: 1 is the object and 0 is background.
        for point, label in zip(points, value.get("labels") or [1] * len(points), strict=True):
            named = {} if label == 1 else {"label": "background" if label == 0 else label}
            yield from _records([point], shared | named)
        for key in _BACKGROUND_KEYS:
            yield from _records(value.get(key) or [], shared | {"label": "background"})
        return
    if not value and fields_of(tuple(shared)).keys() & {"image", "frame"}:
        yield shared
    for item in value:
        if isinstance(item, list):
            if len(item) not in (2, 3):
                raise ValueError(f"{item!r} is not [x, y] or [x, y, radius]")
            yield shared | dict(zip(("x", "y", "r"), item, strict=False))
        elif "points" in item:
            yield from _records(item, shared)
        elif fields_of(tuple(item)).keys() & {"x", "y"}:
            yield shared | item
        else:
            raise ValueError(f"{item!r} has no x and y")
