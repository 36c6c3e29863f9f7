"""The scores as tables of text, in percent: once for the terminal, for `str` and for the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vos.core.text import printable
from vos.eval.compare import Comparison
from vos.eval.result import Evaluation, ObjectScore, SequenceScore


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """The first cell of each is its name, and the others are numbers."""


def percent(share: float, sign: str = "") -> str:
    return "-" if math.isnan(share) else f"{100 * share:{sign}z.1f}"


def _row(name: str, score: ObjectScore | SequenceScore | Evaluation) -> list[str]:
    return [name, *map(percent, (score.jf, *score.j, *score.f, score.jf_visible))]


_SCORES = ("J&F", "J", "J recall", "J decay", "F", "F recall", "F decay", "J&F visible")


def object_table(objects: Sequence[ObjectScore]) -> Table:
    return Table("Objects", ["Object", *_SCORES], [_row(each.name, each) for each in objects])


def evaluation_tables(evaluation: Evaluation) -> list[Table]:
    """The scores by sequence and overall, then the papers' metrics."""
    rows = [_row(f"{each.name} ({len(each.objects)})", each) for each in evaluation.sequences]
    rows.append(_row(f"Overall ({len(evaluation.objects)})", evaluation))
    pixels = evaluation.pixels
    fruit = {
        "Frames": str(pixels.pictures),
        "Pixel accuracy": f"{100 * pixels.accuracy:.2f}",
        "IoU": percent(pixels.iou),
        "mIoU": percent(pixels.miou),
        "Count MAE": f"{pixels.count_mae:.2f}",
        "Q_cs": f"{pixels.q_cs:.2f}" if math.isfinite(pixels.q_cs) else "-",
        "Id switches": "-" if evaluation.settings.foreground else str(evaluation.id_switches),
    }
    return [
        Table(f"J and F ({evaluation.protocol})", ["Sequence (objects)", *_SCORES], rows),
        Table("Foreground, counts and ids", list(fruit), [list(fruit.values())]),
    ]


def comparison_table(comparison: Comparison) -> Table:
    rows = [
        [
            f"{ours.sequence}_{ours.id}",
            percent(ours.jf),
            percent(theirs.jf),
            *(percent(gain, "+") for gain in (ours.jf - theirs.jf, ours.j[0] - theirs.j[0], ours.f[0] - theirs.f[0])),
        ]
        for ours, theirs in comparison.objects
    ]
    return Table("Against the other results", ["Object", "J&F", "Other J&F", "J&F gain", "J gain", "F gain"], rows)


def as_text(tables: Sequence[Table], notes: Sequence[str] = ()) -> str:
    """Aligned columns, never cut to a terminal's width. Control characters in users' names are spelt out."""
    blocks = []
    for table in tables:
        rows = [[printable(cell) for cell in row] for row in [table.header, *table.rows]]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
        blocks.append("\n".join([table.title, *lines]))
    return "\n\n".join([*blocks, *map(printable, notes)])
