"""Points in a table: one for each picture, or one with a column that names the pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.points import fields_of, read_points
from vos.io.labels.table import Table

NAME = "CSV points"
_PAIR = re.compile(r"\s*-?[\d.]+ *([,;\t ]) *-?[\d.]+ *(\n|$)")


def is_header(names: list[str]) -> bool:
    return {"x", "y"} <= {field for name in names for field in fields_of((name,))}


def bare_table(text: str) -> Table | None:
    """Two columns of numbers need no header."""
    pair = _PAIR.match(text)
    return Table(text, pair[1], ["x", "y"], 0) if pair else None


def read_table(table: Table, source: Path) -> list[DrawnLabels]:
    return read_points(_records(table), source, NAME)


def _records(table: Table) -> Iterator[tuple[str, dict[str, str]]]:
    numeric = [name for field, name in fields_of(tuple(table.header)).items() if field in ("x", "y", "radius")]
    for line, row in table:
        for name in numeric:
            # Spreadsheets that separate with semicolons write decimal commas.
            if table.separator != ";" and re.fullmatch(r"[1-9]\d?,\d{3}", row[name]):
                raise ValueError(
                    f"line {line}: {row[name]!r} could be thousands or a decimal; write it without the comma"
                )
            row[name] = row[name].replace(",", ".")
        yield f"line {line}", row
