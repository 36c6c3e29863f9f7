"""A counted video's two tables in memory. Rows that no edit changed are written back as they were read."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vos.core.errors import VosError
from vos.core.types import Boxes
from vos.io.tables import as_text

MEASURES = ("area", "x", "y", "left", "top", "width", "height", "confidence")
ROW = np.dtype([("frame", "i8"), ("id", "i8"), ("seconds", "f8"), *((name, "f8") for name in MEASURES)])
Rows = NDArray[np.void]
"""(N,) of `ROW`: one fruit in one frame each."""
Indices = NDArray[np.intp]
Cells = dict[str, str]
"""A row's text, by column."""

_TRACK_NUMBERS = ("id", "first_frame", "last_frame")


def boxes_of(rows: Rows) -> Boxes:
    """(N, 4) left, top, right and bottom."""
    return np.stack([rows["left"], rows["top"], rows["left"] + rows["width"], rows["top"] + rows["height"]], axis=-1)


def group_by_id(rows: Rows) -> dict[int, Indices]:
    """Each fruit's rows, in their order."""
    order = np.argsort(rows["id"], kind="stable")
    ids, starts = np.unique(rows["id"][order], return_index=True)
    return dict(zip(ids.tolist(), np.split(order, starts[1:]), strict=False))


def from_text(cell: str) -> str:
    """The inverse of `as_text`: a cell without the apostrophe that stops a spreadsheet from running it."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def number_text(value: float, digits: int = 3) -> str:
    return "" if value != value else str(round(value, digits)).removesuffix(".0")


@dataclass(frozen=True)
class ObjectsTable:
    """`NAME.objects.csv`, by rising frame: its numbers as an array, and each row's text."""

    header: list[str]
    rows: Rows
    lines: list[str]

    @classmethod
    def read(cls, path: Path) -> "ObjectsTable":
        with _parsing(path):
            first, *lines = _records(path.read_bytes().decode("utf-8"))
            header = next(csv.reader([first]))
            columns = [header.index(name) for name in ROW.names or ()]
            rows = np.zeros(0, ROW)
            if lines:
                # NumPy's parser is several times quicker than `csv`, but takes no empty cell.
                filled = (f"{line},".replace(",,", ",nan,") for line in lines)
                rows = np.loadtxt(filled, ROW, delimiter=",", quotechar='"', comments=None, usecols=columns, ndmin=1)
            if (np.diff(rows["frame"]) < 0).any():
                raise ValueError("the frames are not in order")
        return cls(header, rows, lines)

    @cached_property
    def frames(self) -> NDArray[np.int64]:
        """(N,) each row's frame, contiguous for searching."""
        return np.ascontiguousarray(self.rows["frame"])

    @cached_property
    def tracks(self) -> dict[int, Indices]:
        return group_by_id(self.rows)

    @cached_property
    def step(self) -> int:
        """The least gap between frames: more than 1 where frames were skipped."""
        gaps = np.diff(self.frames)
        return int(gaps[gaps > 0].min()) if gaps.any() else 1

    @cached_property
    def fps(self) -> float:
        last = self.rows[-1:]
        return float(last["frame"][0] / last["seconds"][0]) if len(last) and last["seconds"][0] > 0 else 24.0

    def between(self, first: float, last: float) -> Indices:
        """The rows of the frames from `first` to `last`, inclusive."""
        return np.arange(self.frames.searchsorted(int(first)), self.frames.searchsorted(int(last), "right"))

    def cells(self, row: int) -> Cells:
        return dict(zip(self.header, next(csv.reader([self.lines[row]])), strict=False))


@dataclass(frozen=True)
class TracksTable:
    """`NAME.tracks.csv`, by id."""

    header: list[str]
    fruit: dict[int, Cells]

    @classmethod
    def read(cls, path: Path) -> "TracksTable":
        with _parsing(path), path.open(encoding="utf-8", newline="") as file:
            reader = csv.DictReader(file, restval="")
            fruit = {}
            for cells in reader:
                key, *_ = (int(cells[name]) for name in _TRACK_NUMBERS)
                fruit[key] = cells
            return cls(list(reader.fieldnames or ()), fruit)


def as_lines(header: list[str], rows: Iterable[Mapping[str, str]]) -> Iterator[str]:
    """Each row as CSV, without its line end."""
    writer = csv.writer(buffer := io.StringIO())
    for cells in rows:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow([cells.get(name, "") for name in header])
        yield buffer.getvalue()[:-2]


def as_table(header: list[str], lines: Iterable[str]) -> str:
    return "\n".join([",".join(header), *lines, ""])


def _records(text: str) -> list[str]:
    """Split at the line ends that are not inside quotes."""
    lines = text.removesuffix("\n").split("\n")
    if '"' not in text:
        return lines
    records: list[str] = []
    for line in lines:
        if records and records[-1].count('"') % 2:
            records[-1] += f"\n{line}"
        else:
            records.append(line)
    return records


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise VosError("is missing", "Run the same `vos run` again, which writes it.", path=path) from error
    except (KeyError, ValueError, csv.Error) as error:
        raise VosError(
            "is not as vos wrote it", "Move it away, and run the same `vos run` again.", path=path
        ) from error
