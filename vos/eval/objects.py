"""Each frame's ids, boxes, classes and scores, from a mask, from MOT text or from an objects table."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vos.core.errors import VosError
from vos.core.types import Boxes, Mask
from vos.eval.overlap import Floats, Ints
from vos.io.labels import ImageLabels, read_labels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.names import fold, listed
from vos.io.labels.numbers import decimal_mark, parse_count, parse_number
from vos.io.labels.table import find_table
from vos.io.labels.text import parsing, read_text
from vos.io.tables import unguarded
from vos.vision.regions import measure_regions

MOT_FORMATS = ("MOT", "MOTS")
_BOX = ("left", "top", "width", "height")


class FrameObjects(NamedTuple):
    """The K objects of one frame."""

    name: str
    """The frame's, or empty where only its position is known."""
    ids: Ints
    boxes: Boxes
    classes: list[str]
    """Empty strings where they have none."""
    scores: Floats

    @classmethod
    def of_mask(cls, name: str, mask: Mask) -> "FrameObjects":
        rows = [(each.id, each.left, each.top, each.width, each.height, 1) for each in measure_regions(mask)]
        return cls.of_rows(name, rows, [""] * len(rows))

    @classmethod
    def of_rows(cls, name: str, rows: list[Any], classes: list[str]) -> "FrameObjects":
        """Each row is an id, left, top, width, height and score."""
        table = np.array(rows, np.float64).reshape(-1, 6)
        table[:, 3:5] += table[:, 1:3]
        return cls(name, table[:, 0].astype(np.int64), table[:, 1:5], classes, table[:, 5])

    @classmethod
    def of_labels(cls, labels: ImageLabels, size: tuple[int, int], name: str = "") -> "FrameObjects":
        if not labels.has_ids:
            problem = "does not say which object is which from frame to frame"
            raise VosError(problem, "Give tracks, with an id for every box.", path=labels.source)
        ids, boxes, classes, scores = labels.object_boxes(size)
        return cls(name, np.array(ids, np.int64), boxes, classes or [""] * len(ids), scores)

    def rows(self) -> Iterator[tuple[int, list[float], str, float]]:
        """Each object's id, box, class and score."""
        return zip(self.ids.tolist(), self.boxes.tolist(), self.classes, self.scores.tolist(), strict=True)

    def of_classes(self, classes: Collection[str] | None) -> "FrameObjects":
        """Without the objects that have another class."""
        if not classes:
            return self
        wanted = {"", *map(fold, classes)}
        kept = [place for place, name in enumerate(self.classes) if fold(name) in wanted]
        names = [self.classes[place] for place in kept]
        return FrameObjects(self.name, self.ids[kept], self.boxes[kept], names, self.scores[kept])


NO_OBJECTS = FrameObjects.of_rows("", [], [])
ANY_SIZE = 2**20, 2**20
"""For MOT text, whose pixels need no picture."""


def require_classes(wanted: Collection[str] | None, known: set[str], path: Path) -> None:
    """Where there are class names, one of those wanted must be among them: the two sides may name them differently."""
    if wanted and any(known) and not set(map(fold, wanted)) & set(map(fold, known)):
        raise VosError(f"has no class named {listed(wanted)}", f"Use one of: {listed(sorted(known))}.", path=path)


def read_mot(path: Path) -> dict[int, DrawnLabels]:
    """MOT or MOTS text, by frame position."""
    found = read_labels(path)
    if found[0].format not in MOT_FORMATS:
        problem = f"holds {found[0].format} labels" if found[0].shapes else "holds no boxes"
        raise VosError(problem, "Give MOT text: frame, id, left, top, width, height.", path=path)
    return {labels.frame or 0: labels for labels in found if isinstance(labels, DrawnLabels)}


def read_objects_table(path: Path) -> dict[int, FrameObjects]:
    table = find_table(read_text(path), {"frame", "name", "id", *_BOX}.issubset)
    if table is None:
        raise VosError("is not an objects table", "Move it away, and run the command that wrote it again.", path=path)
    frames: dict[int, tuple[str, list[list[float]], list[str]]] = {}
    spellings: dict[str, str] = {}
    with parsing(path, "CSV"):
        sample = [row[side] for _, row in islice(table, 1000) for side in _BOX]
        decimal = decimal_mark(sample, table.separator)
        for line, row in table:
            try:
                at, number = (parse_count(row[name], table.separator) for name in ("frame", "id"))
                box = [parse_number(row[side], decimal) for side in _BOX]
                score = parse_number((row.get("confidence") or "1").replace(",", "."), ".")
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from error
            _, rows, classes = frames.setdefault(at, (unguarded(row["name"]), [], []))
            rows.append([number, *box, score])
            classes.append(spellings.setdefault(fold(name := unguarded(row.get("class", ""))), name))
    return {at: FrameObjects.of_rows(*frames[at]) for at in sorted(frames)}


def name_key(name: str) -> str:
    """A name as it is compared. Spreadsheets drop a number's leading zeros."""
    return str(int(name)) if name.isdecimal() else fold(name)
