"""Numbers as people and spreadsheets write them: with a decimal comma, thousands marks or a typographic minus."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

_AMBIGUOUS = re.compile(r"-?[1-9]\d?([.,])\d{3}")
_GROUPED = re.compile(r"(-?\d\d?)(?:[\s'’]|,(?=.*\.)|\.(?=.*,))(\d{3}(?:[.,]\d+)?)")
_COMMENT = re.compile(r"(^|\s)#.*")


def decimal_mark(cells: Collection[str], separator: str) -> str:
    """A table's decimal mark, which says what `1.234` means. Empty if its cells and its separator do not show it."""
    usual = "," if separator == ";" else "."
    mark, *others = [mark for mark in ".," if any(mark in cell for cell in cells)] or [usual]
    is_shown = mark == usual or any(mark in cell and not _AMBIGUOUS.fullmatch(cell) for cell in cells)
    return mark if is_shown and not others else ""


def parse_number(cell: str, decimal: str) -> float:
    """A finite number, from a table with this `decimal_mark`."""
    try:
        number = float(cell if decimal == "." else _plain(cell, decimal))
    except ValueError:
        plain = _plain(cell, decimal)
        number = float(plain) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", plain, re.I) else math.nan
    if not math.isfinite(number):
        raise ValueError(f"{cell!r} is not a number" if cell else "a cell is empty")
    return number


def parse_row(cells: list[str]) -> NDArray[np.float64]:
    """Finite numbers that have no thousands marks. Plain ones are read at once, which is several times quicker."""
    with suppress(ValueError):
        if np.isfinite(row := np.array(cells, np.float64)).all():
            return row
    return np.array([parse_number(cell, "," if "," in cell else ".") for cell in cells])


def _plain(cell: str, decimal: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if (ambiguous := _AMBIGUOUS.fullmatch(cell)) and ambiguous[1] != decimal:
        raise ValueError(f"{cell!r} could be thousands or a decimal; write no thousands marks")
    grouped = _GROUPED.fullmatch(cell)
    return (grouped[1] + grouped[2] if grouped else cell).replace(",", ".")


def parse_count(cell: str, separator: str) -> int:
    """A whole number from 0. Where commas separate cells, a comma inside one marks thousands."""
    if cell.isdecimal() and len(cell) < 10:
        return int(cell)
    digits = re.sub(rf"(?<=\d)[\s'’{',' * (separator == ',')}](?=\d{{3}}\b)", "", cell)
    number = parse_number(digits, "")
    if re.fullmatch(r"\d+[.,]000", digits) or not (number.is_integer() and 0 <= number < 10**9):
        raise ValueError(f"{cell!r} is not a whole number")
    return int(number)


def number_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells, in a file of numbers with any separator. Comments and a title are left out."""
    margin = None  # The empty columns before the first row's cells.
    for number, line in enumerate(text.splitlines(), 1):
        line = (_COMMENT.sub("", line) if "#" in line else line).strip().rstrip(",;")
        if margin is None and _holds_numbers(line):
            margin = line[: len(line) - len(line.lstrip(",;"))]
        if margin is not None and line.strip('",; '):
            yield number, _cells(line.removeprefix(margin).strip())


def _holds_numbers(line: str) -> bool:
    if line.lstrip('",;')[:1].isalpha():
        return bool(re.search(r"\d\.\d.*\d\.\d", line))
    return any(map(str.isdecimal, line))


def _cells(line: str) -> list[str]:
    if separator := next((mark for mark in ";\t" if line.count(mark) >= 4), None):
        return [cell.strip(' "') for cell in line.split(separator)]
    if '"' in line:  # A quoted cell may hold a comma. The last pattern finds an empty cell.
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s,]+)|(?<=,)(?= *,)', line)]
    words = line.replace(";", " ").split()
    if len(words) == 1:
        return line.split(",")
    # Between spaces, a comma is a decimal mark unless the line also has points.
    has_decimal_commas = len(words) > 4 and "." not in line and ", " not in line
    return words if has_decimal_commas or "," not in line else re.split(r"\s*[,;]\s*|\s+", line)
