"""CSV tables as spreadsheets save them: any separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

_SEPARATORS = ",;\t| "
_HEADER_WITHIN = 30
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?(:?-+:?|px|pixels?)?[)\]]?", re.IGNORECASE)


def column_name(cell: str) -> str:
    """`cx` for `C-X (px)`."""
    return re.sub(r"[(\[].*|[\W_]", "", cell.lower())


@dataclass(frozen=True)
class Table:
    """Iterates over line numbers and rows, as cells by column name."""

    text: str
    separator: str
    header: list[str]
    header_line: int

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        places = {name: self.header.index(name) for name in self.header}  # Of two columns of one name, the first.
        for line, cells in _rows(self.text, self.separator):
            if line <= self.header_line or not self._holds_data(cells):
                continue
            if any(cells[len(self.header) :]):
                raise ValueError(f"line {line} has more cells than the header")
            yield line, {name: cells[at] if at < len(cells) else "" for name, at in places.items()}

    def _holds_data(self, cells: list[str]) -> bool:
        """Not empty, nor a row of units, a comment, a sum, or the header again in files that were joined."""
        if all(map(_UNIT.fullmatch, cells)) or (cells[0].startswith("#") and not any(cells[1:])):
            return False
        is_header = column_name(cells[0]) == self.header[0] and list(map(column_name, cells)) == self.header
        return not is_header and not _SUMMARY.fullmatch(cells[0])


def find_table(text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first row that `is_header` accepts."""
    for separator in _SEPARATORS:
        with suppress(csv.Error):  # Under the wrong separator a long line is one oversized cell.
            for line, cells in islice(_rows(text[:20_000], separator), _HEADER_WITHIN):
                if is_header(names := list(map(column_name, cells))):
                    return Table(text, separator, names, line)
    return None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
