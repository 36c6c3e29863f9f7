"""One self-contained HTML page: the worst objects first, then J and F over time. It holds no script."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from vos.core.arguments import takes_paths
from vos.core.types import PathArg
from vos.eval import pictures
from vos.eval.compare import Comparison
from vos.eval.overlap import Floats
from vos.eval.result import Evaluation, ObjectScore, SequenceScore, object_table
from vos.eval.tables import percent
from vos.io.atomic import protect, together, write_text

PICTURED_OBJECTS = 12
_WIDTH, _HEIGHT = 300, 100
_MOST_POINTS = 600


@takes_paths
def write_page(evaluation: Evaluation, path: PathArg, comparison: Comparison | None = None) -> None:
    """Write the HTML report of `vos eval --html`."""
    ranked = sorted(evaluation.objects, key=lambda each: each.jf)
    sequences = {sequence.name: sequence for sequence in evaluation.sequences if sequence.objects}
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template.filters["percent"] = percent
    page = template.from_string(files("vos.eval").joinpath("page.html").read_text(encoding="utf-8")).render(
        evaluation=evaluation,
        tables=evaluation.tables(),
        object_table=object_table(ranked),
        comparison=comparison,
        comparison_table=comparison and comparison.table(),
        worst=[
            _object_card(evaluation, sequences[each.sequence], each)
            for each in ranked[:PICTURED_OBJECTS]
            if each.jf < 1
        ],
        charts=[
            {"sequence": sequence, "lines": _chart_lines(sequence.objects)}
            for sequence in sorted(sequences.values(), key=lambda sequence: sequence.jf)
        ],
        colours={"right": pictures.RIGHT, "missed": pictures.MISSED, "extra": pictures.EXTRA},
        width=_WIDTH,
        height=_HEIGHT,
    )
    with together(), protect(path := Path(path)):
        write_text(path, page)


def _object_card(evaluation: Evaluation, sequence: SequenceScore, score: ObjectScore) -> dict[str, Any]:
    frames = [
        {
            "name": sequence.frames[frame].name,
            "j": score.j_frames[frame],
            "f": score.f_frames[frame],
            "picture": pictures.error_picture(evaluation, score, sequence.frames[frame]),
        }
        for frame in pictures.worst_frames(score)
    ]
    return {"object": score, "sequence": sequence, "lines": _chart_lines([score]), "frames": frames}


def _chart_lines(objects: Sequence[ObjectScore]) -> dict[str, str]:
    return {"j": _svg_path([each.j_frames for each in objects]), "f": _svg_path([each.f_frames for each in objects])}


def _svg_path(series: list[Floats]) -> str:
    """SVG path data for the mean of the series, broken where no object counts. Long videos are averaged in bins."""
    scores = np.array(series)  # (K, T)
    bins = np.arange(scores.shape[1]) * min(_MOST_POINTS, scores.shape[1]) // scores.shape[1]
    totals, counts = np.bincount(bins, np.nansum(scores, axis=0)), np.bincount(bins, (~np.isnan(scores)).sum(axis=0))
    steps = []
    for index in np.flatnonzero(counts):
        point = f"{_WIDTH * index / max(len(counts) - 1, 1):.1f} {_HEIGHT * (1 - totals[index] / counts[index]):.1f}"
        steps.append(f"L{point}" if index and counts[index - 1] else f"M{point}h0")  # h0 draws a lone point as a dot
    return "".join(steps)
