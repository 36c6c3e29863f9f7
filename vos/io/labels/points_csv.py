"""Points in a table: one for each picture, or one with a column that names the pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.points import fields_of, read_points
from vos.io.labels.table import Table

NAME = "CSV points"
_NUMBER = r'"?-?[\d.]+(?:,\d+)??(?:e[-+]?\d+)?"?'
_PAIR = re.compile(rf"\s*{_NUMBER} *([,;\t ]) *{_NUMBER}\1* *(\n|$)", re.IGNORECASE)
_MAKESENSE = re.compile(
    r'^[^\n,;\t]*([,;\t])(?:[\d., "]*\1){2}[^\n,;\t]*\.[a-z]+"?(?: *\1 *"?[\d.]+"?){2}\1* *$', re.I | re.M
)


def is_header(names: list[str]) -> bool:
    return {"x", "y"} <= {field for name in names for field in fields_of((name,))}


def bare_table(text: str) -> Table | None:
    """Two columns of numbers need no header, and makesense.ai writes none."""
    if row := _MAKESENSE.search(text, 0, 2000):
        return Table(
            text, row[1], ["label", "x", "y", "image", "imagewidth", "imageheight"], text.count("\n", 0, row.start())
        )
    pair = _PAIR.match(text)
    return Table(text, pair[1], ["x", "y"], 0) if pair else None


def read_table(table: Table, source: Path) -> list[DrawnLabels]:
    return read_points(_records(table), source, NAME)


def _records(table: Table) -> Iterator[tuple[str, dict[str, str]]]:
    numeric = [name for field, name in fields_of(tuple(table.header)).items() if field in ("x", "y", "radius")]
    rows = list(table)
    marks = {mark for _, row in rows for name in numeric for mark in ".," if mark in row[name]}
    # Spreadsheets that write decimal commas separate with semicolons.
    is_plain = marks <= {"."} or (marks == {","} and table.separator == ";")
    for line, row in rows:
        for name in numeric:
            if not is_plain and re.fullmatch(r"[1-9]\d?[.,]\d{3}", row[name]):
                raise ValueError(
                    f"line {line}: {row[name]!r} could be thousands or a decimal; write no thousands marks"
                )
            if grouped := re.fullmatch(r"(\d\d?)(?:\s|,(?=.*\.)|\.(?=.*,))(\d{3}(?:[.,]\d+)?)", row[name]):
                row[name] = grouped[1] + grouped[2]
            row[name] = row[name].replace(",", ".")
        yield f"line {line}", row
