"""CSV tables in which users' text stays text."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from vos.io.atomic import atomic

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def as_text(cell: object) -> object:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def unguarded(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Stream `rows` into a CSV file. Pass numbers as numbers: only strings are guarded."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([as_text(cell) for cell in row] for row in rows)
