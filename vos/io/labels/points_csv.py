"""Points in a table: one for each picture, or one with a column that names the pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.numbers import decimal_mark, parse_count, parse_number
from vos.io.labels.points import fields_of, read_points
from vos.io.labels.table import Table

NAME = "CSV points"
_NUMBER = r'"?-?[\d.]+(?:,\d+)??(?:e[-+]?\d+)?"?'
_PAIR = re.compile(rf"\s*{_NUMBER} *([,;\t ]) *{_NUMBER}\1* *(\n|$)", re.IGNORECASE)
_MARKED_NUMBER = re.compile(r"\d{1,3}([\s'’.,]\d{3})+([.,]0+)?")
# label, x, y, picture, width, height, with a pattern for x and y to fill in.
_MAKESENSE = r'(?im)^[^\n,;\t]*([,;\t])(?:%s\1){2}[^\n,;\t]*\.[a-z]+"?(?: *\1 *"?[\d.e+]+"?){2}\1* *$'


def is_header(names: list[str]) -> bool:
    return {"x", "y"} <= {field for name in names for field in fields_of((name,))}


def bare_table(text: str) -> Table | None:
    """Two columns of numbers need no header, and makesense.ai writes none."""
    if row := re.search(_MAKESENSE % r'[\d.,e+ "]*', text[:2000]):
        first = re.search(_MAKESENSE % r"[^\n;\t]*?", text[:2000]) or row  # A damaged first row is no title.
        header = ["label", "x", "y", "image", "imagewidth", "imageheight"]
        return Table(text, row[1], header, text.count("\n", 0, first.start()))
    pair = _PAIR.match(text)
    return Table(text, pair[1], ["x", "y"], 0) if pair else None


def read_table(table: Table, source: Path) -> list[DrawnLabels]:
    return read_points(_records(table), source, NAME)


def _records(table: Table) -> Iterator[tuple[str, dict[str, object]]]:
    fields, rows = fields_of(tuple(table.header)), list(table)
    numeric = [name for field, name in fields.items() if field in ("x", "y", "radius")]
    decimal = decimal_mark([row[name] for _, row in rows for name in numeric], table.separator)
    for line, row in rows:
        try:
            numbers = {name: parse_number(row[name], decimal) for name in numeric if row[name]}
            if _MARKED_NUMBER.fullmatch(frame := row.get(fields.get("frame", "frame"), "")):
                numbers[fields["frame"]] = parse_count(frame, table.separator)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from error
        yield f"line {line}", {**row, **numbers}
