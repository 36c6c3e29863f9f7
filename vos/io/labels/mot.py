"""MOTChallenge text: `frame, id, left, top, width, height[, score, class]`, or MOTS's `frame id class H W mask`.

Frames and pixels count from 1. A file that has a frame 0, as KITTI MOTS's do, counts its frames from 0.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from vos.io.labels.drawn import DrawnLabels, drawn_on
from vos.io.labels.patch import decode_columns
from vos.io.labels.shapes import Shape, coordinates, parse_int
from vos.io.labels.text import number_lines, parsing, read_text

NAME, MASKS_NAME = "MOT", "MOTS"
_MASK_ROW = re.compile(r"^ *(\d+) +(\d+) +(\d+) +(\d+) +(\d+) +([0-o]+) *$", re.MULTILINE)
_HEADER = re.compile(r"\w*frame\w*,\w*id,\w*(left|x|x1|xmin),\w*(top|y|y1|ymin),\w*(w|width),\w*(h|height)\b")
_IGNORED = 10_000


def recognise(text: str) -> bool:
    """The second number is an id and the fifth a width in pixels. In YOLO's lines both are fractions."""
    _, cells = next(number_lines(text[:10_000]), (0, []))
    numeric = len(cells) > 5 and all(re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", cells[at], re.I) for at in (0, 1, 4))
    return numeric and float(cells[1]).is_integer() and float(cells[4]) > 1.5


def is_other_header(names: list[str]) -> bool:
    """Whether a row names columns, and not as MOT's."""
    is_header = len(names) > 2 and any(re.fullmatch(r"frame\w*|c?x(1|min)?", name) for name in names)
    return is_header and not _HEADER.match(",".join(names))


def read(text: str, source: Path) -> list[DrawnLabels]:
    first = _MASK_ROW.search(text, 0, 100_000)
    has_masks = first is not None and not first[6].isdecimal()
    names = source.with_name("labels.txt")  # CVAT lists the classes beside gt.txt.
    classes = dict(enumerate(map(str.strip, read_text(names).strip().splitlines()), 1)) if names.is_file() else {}
    classes = {} if names == source else classes
    frames: dict[int, list[Shape]] = {}
    for frame, shape in _masks(text, classes) if has_masks else _boxes(text, source, classes):
        frames.setdefault(frame, []).append(shape)
    start = min([1, *frames])
    picture = partial(drawn_on, source=source, format=MASKS_NAME if has_masks else NAME)
    return [picture(f"{at - start:05d}", shapes=frames[at], frame=at - start) for at in sorted(frames)]


def _boxes(text: str, source: Path, classes: dict[int, str]) -> Iterator[tuple[int, Shape]]:
    rows = []
    for line, cells in number_lines(text):
        with parsing(source, NAME, f"line {line}"):
            if len(cells) < 6 or parse_int(cells[0]) < 0 or min(float(cells[4]), float(cells[5])) < 0:
                raise ValueError("a line is frame, id, left, top, width, height")
            rows.append([parse_int(cells[0]), parse_int(cells[1]), *map(float, [*cells, "-1", "-1"][2:8])])
    table = np.array(rows, np.float64)
    tracked = table[table[:, 1] >= 0, :2]
    pairs, uses = np.unique(tracked, axis=0, return_counts=True)
    if (uses > 1).any() and len(set(tracked[:, 1])) > 1:
        raise ValueError("frame {:.0f} has id {:.0f} twice".format(*pairs[uses.argmax()]))
    if (uses > 1).any():  # Some detectors write 0 or 1 for no id.
        table[:, 1] = -1
    if (table[:, 1] >= 0).all() and set(table[:, 6]) == {0, 1}:  # In ground truth, 0 marks a box to leave out.
        table = table[table[:, 6] == 1]
    scores = table[:, 6] if len(set(table[:, 6])) > 1 or table[0, 6] > 0 else np.ones(len(table))
    if scores.min() < 0 or scores.max() > 1:  # Percentages, or else logits.
        scores = scores / 100 if scores.min() >= 0 else 0.5 + np.tanh(scores / 2) / 2
    corners = table[:, None, 2:4] - 1 + table[:, None, 4:6] * [[0, 0], [1, 0], [1, 1], [0, 1]]
    has_classes = not (table[:, 7] % 1).any()  # Otherwise the column is a place in the world.
    for row, xy, score in zip(table.tolist(), coordinates(corners).reshape(-1, 4, 2), scores.tolist(), strict=True):
        label = classes.get(int(row[7]), f"{row[7]:.0f}") if has_classes and row[7] >= 0 else ""
        yield int(row[0]), Shape("box", xy, label, int(row[1]) if row[1] >= 0 else None, score=min(score, 1))


def _masks(text: str, classes: dict[int, str]) -> Iterator[tuple[int, Shape]]:
    for line, content in enumerate(text.splitlines(), 1):
        if row := _MASK_ROW.fullmatch(content):
            frame, object_id, category, height, width = map(int, row.groups()[:5])
            label = "ignore" if object_id == _IGNORED else classes.get(category, str(category))
            decode = partial(decode_columns, row[6], (height, width))
            yield frame, Shape("bitmap", coordinates([]), label, object_id, decode=decode)
        elif content.strip()[:1].isdecimal():
            raise ValueError(f"line {line} is not frame, id, class, height, width and mask")


def is_ground_truth(file: Path) -> bool:
    """MOTChallenge tells truth from results by the file's name alone."""
    return file.name.lower().endswith("gt.txt")
