"""MOTChallenge text: `frame, id, left, top, width, height[, score, class]`, or MOTS's `frame id class H W mask`.

Frames and pixels count from 1. A file that has a frame 0, as KITTI MOTS's do, counts its frames from 0.
"""

import re
from array import array
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from vos.io.labels.drawn import DrawnLabels, drawn_on
from vos.io.labels.numbers import decimal_mark, number_lines, parse_number
from vos.io.labels.patch import decode_columns
from vos.io.labels.shapes import Shape, coordinates
from vos.io.labels.table import find_table
from vos.io.labels.text import parsing, read_text

NAME, MASKS_NAME = "MOT", "MOTS"
_MASK_ROW = re.compile(r"^ *(\d+) +(\d+) +(\d+) +(\d+) +(\d+) +([0-o]+) *$", re.MULTILINE)
_CORNER = "(bb|bbox|box|tl|topleft)?"
_COLUMNS = (
    r"\w*frame\w*",
    r"(?!\w*frame|class|category|label|image|video)\w*id",
    rf"{_CORNER}(left|x|x1|xmin)",
    rf"{_CORNER}(top|y|y1|ymin)",
    rf"{_CORNER}(w|width)",
    rf"{_CORNER}(h|height)",
    r"\w*(conf|score|prob)\w*|flag",
    r"(class|cls|category|label)(id|name)?",
)
"""The names that a header may give MOT's first eight columns. The last two are optional."""
_NUMBER = re.compile(r"[-\N{MINUS SIGN}]?\d+([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE)
IGNORED_ID = 10_000
"""In MOTS, the id of the region that is not scored."""


def recognise(text: str) -> bool:
    """By a MOTS row, a header, or else the first rows."""
    if _has_masks(text):
        return True
    # Looking for a header takes longer than reading a YOLO file, so it needs one of a header's words.
    if re.search("frame|x", text[:10_000], re.IGNORECASE) and (table := find_table(text, _is_header)):
        return all(_columns(table.header)[:6])
    return any(_is_row(cells) for _, cells in islice(number_lines(text[:10_000]), 5))


def _has_masks(text: str) -> bool:
    first = _MASK_ROW.search(text, 0, 100_000)
    return first is not None and not first[6].isdecimal()


def _is_row(cells: list[str]) -> bool:
    """The second number is an id and the fifth a width in pixels. In YOLO's lines both are fractions."""
    if len(cells) < 6 or not all(_NUMBER.fullmatch(cells[at]) for at in (0, 1, 4)):
        return False
    track, width = (parse_number(cells[at].replace(",", "."), ".") for at in (1, 4))
    return track.is_integer() and width > 1.5


def _is_header(names: list[str]) -> bool:
    return len(names) > 2 and any(re.fullmatch(r"frame\w*|c?x(1|min)?", name) for name in names)


def _columns(header: list[str]) -> list[str | None]:
    """The header's name for each of `_COLUMNS`. `left` is preferred to `x`, which in MOT is a world coordinate."""
    if {"video", "sequence", "clip", "image", "file", "filename"} & set(header):  # It may hold several videos.
        return [None] * len(_COLUMNS)
    names = sorted(header, key=lambda name: len(name) == 1)
    return [next((name for name in names if re.fullmatch(pattern, name)), None) for pattern in _COLUMNS]


def read(text: str, source: Path) -> list[DrawnLabels]:
    has_masks = _has_masks(text)
    names = source.with_name("labels.txt")  # CVAT lists the classes beside gt.txt.
    classes = dict(enumerate(map(str.strip, read_text(names).strip().splitlines()), 1)) if names.is_file() else {}
    classes = {} if names == source else classes
    frames: dict[int, list[Shape]] = {}
    for frame, shape in _masks(text, classes) if has_masks else _boxes(text, source, classes):
        frames.setdefault(frame, []).append(shape)
    start = min([1, *frames])
    picture = partial(drawn_on, source=source, format=MASKS_NAME if has_masks else NAME)
    return [picture(f"{at - start:05d}", shapes=frames[at], frame=at - start) for at in sorted(frames)]


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells, in MOT's order. A header is needed only if its columns are in another."""
    if table := find_table(text, _is_header):
        names = _columns(table.header)
        if any(name and table.header.index(name) != at for at, name in enumerate(names)):
            return ((line, [row[name] if name else "-1" for name in names]) for line, row in table)
    return number_lines(text)


def _boxes(text: str, source: Path, classes: dict[int, str]) -> Iterator[tuple[int, Shape]]:
    sample = [cell for _, cells in islice(_rows(text), 1000) for cell in cells[:8]]
    decimal, values = decimal_mark(sample, ";" if ";" in text else ","), array("d")
    for line, cells in _rows(text):
        with parsing(source, NAME, f"line {line}"):
            row = [parse_number(cell, decimal) for cell in [*cells, "-1", "-1"][:8]]
            if len(cells) < 6 or row[0] % 1 or row[1] % 1 or min(row[0], row[4], row[5]) < 0:
                raise ValueError("a line is frame, id, left, top, width, height")
            values.extend(row)
    if not values:
        return
    table = np.array(values).reshape(-1, 8)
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
    has_classes = not (table[:, 7] % 1).any()  # Otherwise the column is a world coordinate.
    for row, xy, score in zip(
        map(np.ndarray.tolist, table), coordinates(corners).reshape(-1, 4, 2), scores.tolist(), strict=True
    ):
        label = classes.get(int(row[7]), f"{row[7]:.0f}") if has_classes and row[7] >= 0 else ""
        yield int(row[0]), Shape("box", xy, label, int(row[1]) if row[1] >= 0 else None, score=min(score, 1))


def _masks(text: str, classes: dict[int, str]) -> Iterator[tuple[int, Shape]]:
    for line, content in enumerate(text.splitlines(), 1):
        if row := _MASK_ROW.fullmatch(content):
            frame, object_id, category, height, width = map(int, row.groups()[:5])
            label = "ignore" if object_id == IGNORED_ID else classes.get(category, str(category))
            decode = partial(decode_columns, row[6], (height, width))
            yield frame, Shape("bitmap", coordinates([]), label, object_id, decode=decode)
        elif content.strip()[:1].isdecimal():
            raise ValueError(f"line {line} is not frame, id, class, height, width and mask")


def is_ground_truth(file: Path) -> bool:
    """MOTChallenge tells truth from results by the file's name alone."""
    return file.name.lower().endswith("gt.txt")
