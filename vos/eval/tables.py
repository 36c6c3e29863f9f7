"""Tables of text, for the terminal, for `str` and for the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vos.core.text import printable


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """The first cell of each is its name, and the others are numbers."""
    footer: str = ""


def percent(share: float, sign: str = "") -> str:
    return "-" if math.isnan(share) else f"{100 * share:{sign}z.1f}"


def as_text(tables: Sequence[Table], notes: Sequence[str] = ()) -> str:
    """Aligned columns, never cut to a terminal's width. Control characters in users' names are spelt out."""
    blocks = []
    for table in tables:
        rows = [[printable(cell) for cell in row] for row in [table.header, *table.rows]]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
        blocks.append("\n".join([table.title, *lines, *filter(None, [table.footer])]))
    return "\n\n".join([*blocks, *map(printable, notes)])
