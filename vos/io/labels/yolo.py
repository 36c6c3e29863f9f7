"""YOLO text: a class and then a box, a polygon or a pose on each line, in fractions of the picture's size."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vos.core.errors import VosError
from vos.io.images import list_files
from vos.io.labels.drawn import DrawnLabels, drawn_on
from vos.io.labels.numbers import number_lines, parse_row
from vos.io.labels.shapes import Kind, Shape, coordinates, parse_int, rectangle
from vos.io.labels.text import parsing, read_text
from vos.io.labels.yolo_config import YoloConfig
from vos.io.labels.yolo_rows import Row, are_oriented_boxes, end_in_ids, has_visibility, layout_of

NAME = "YOLO"
_ROW = re.compile(r"^[^\S\n]*\d+(?:\.0+)?(?:[ \t\xa0,;]+[-+]?[\d.][\d.e+-]*){4}", re.MULTILINE | re.IGNORECASE)
_NEIGHBOURS = 50


class _Line(NamedTuple):
    place: str
    category: int
    row: Row


def recognise(text: str) -> bool:
    return not text.strip() or bool(_ROW.search(text, 0, 10_000))


def read(text: str, source: Path, config: YoloConfig) -> list[DrawnLabels]:
    classes, keypoint_values = config
    lines = _lines(text, source)
    rows = [line.row for line in lines]
    if keypoint_values and all(0 <= len(row) - 4 - keypoint_values <= 2 for row in rows):
        is_pose, tracked = True, end_in_ids(rows) and len(rows[0]) > 4 + keypoint_values
    else:
        tracked = end_in_ids(rows)
        is_tracked_box = tracked and all(len(row) <= 6 for row in rows)
        is_pose = keypoint_values != 0 and not is_tracked_box and _are_poses(rows, source)
        tracked = tracked and not (is_pose and all(map(has_visibility, rows)))
    rows = [row[:4] if is_pose else row[: len(row) - tracked] for row in rows]
    kind: Kind = "box" if are_oriented_boxes(rows) else "polygon"
    shapes = []
    for line, row in zip(lines, rows, strict=True):
        with parsing(source, NAME, line.place):
            label = classes.get(line.category, str(line.category))
            shapes.append(_shape(row, kind, label, parse_int(line.row[-1]) if tracked else None))
    return [drawn_on(None, source, NAME, shapes, relative=True, classes=tuple(classes.values()))]


def _lines(text: str, source: Path) -> list[_Line]:
    lines = []
    for number, (first, *rest) in number_lines(text):
        with parsing(source, NAME, f"line {number}"):
            row = parse_row(rest)
            if len(row) < 4:
                raise ValueError("a class needs four numbers for a box, or six or more for a polygon")
            lines.append(_Line(f"line {number}", parse_int(first), row))
    return lines


def _are_poses(rows: list[Row], source: Path) -> bool:
    layout = layout_of(rows)
    if layout is None:  # The files of one folder come from one tool.
        for file in list_files(source.parent, {".txt"})[:_NEIGHBOURS]:
            with suppress(VosError):
                rows = rows + [line.row for line in _lines(read_text(file), file)]
        layout = layout_of(rows)
    if layout is None:
        remedy = "Say which in a data.yaml beside it: `task: segment`, or `kpt_shape: [keypoints, 2 or 3]`."
        raise VosError("could hold polygons, or boxes with keypoints", remedy, path=source)
    return layout == "pose"


def _shape(row: Row, kind: Kind, label: str, track: int | None) -> Shape:
    if len(row) % 2 and not 0 <= row[-1] <= 1:
        raise ValueError(f"{row[-1]:g} at the end is no confidence or id; give a turned box as its four corners")
    xy = coordinates(row[: len(row) // 2 * 2])
    if np.abs(xy).max() > 2:
        raise ValueError(f"{np.abs(xy).max():g} is not a fraction of the picture's size")
    score = float(row[-1]) if len(row) % 2 else 1
    if len(xy) == 2:
        return Shape("box", rectangle([xy[0] - xy[1] / 2, xy[0] + xy[1] / 2]), label, track, score=score)
    return Shape(kind, xy, label, track, score=score)
