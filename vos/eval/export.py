"""The scores as files for other programs: the official tool's two CSV files, and JSON."""

import json
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.eval.compare import Comparison
from vos.eval.result import TRACKING_METRICS, Evaluation, ObjectScore, SequenceScore
from vos.io.atomic import protect, together, write_text
from vos.io.tables import write_csv

FORMAT = 1
_PIXEL_METRICS = ("pictures", "accuracy", "iou", "miou", "count_mae", "q_cs")
_GLOBAL = ("J&F-Mean", "J-Mean", "J-Recall", "J-Decay", "F-Mean", "F-Recall", "F-Decay")


def write_tables(evaluation: Evaluation, folder: PathArg) -> Sequence[Path]:
    """The DAVIS tables for scores on masks, and otherwise one table of tracks and counts."""
    if evaluation.objects:
        return write_davis_tables(evaluation, folder)
    (table,) = evaluation.tables()
    rows = ([name, *(None if cell == "-" else Decimal(cell) for cell in cells)] for name, *cells in table.rows)
    with together(), protect(path := Path(folder, f"{evaluation.scored_on}_results-{_tag(evaluation)}.csv")):
        write_csv(path, table.header, rows)
    return [path]


def _tag(evaluation: Evaluation) -> str:
    return "-".join([re.sub(r"[/\\]", "-", evaluation.split or "all"), *evaluation.settings.departures])


@takes_paths
def write_davis_tables(evaluation: Evaluation, folder: PathArg) -> tuple[Path, Path]:
    """Write the official tool's two CSV files. Other options are added to their names, to keep the scores apart."""
    if not evaluation.objects:
        raise VosError(f"scores on {evaluation.scored_on} have no DAVIS tables", "Write them as JSON.")
    tag = _tag(evaluation)
    overall, by_object = (Path(folder, f"{kind}_results-{tag}.csv") for kind in ("global", "per-sequence"))
    rows = ([each.name, *_rounded(each.j.mean, each.f.mean)] for each in evaluation.objects)
    with together():
        write_csv(overall, _GLOBAL, [_rounded(evaluation.jf, *evaluation.j, *evaluation.f)])
        write_csv(by_object, ("Sequence", "J-Mean", "F-Mean"), rows)
    return overall, by_object


def _rounded(*scores: float) -> list[Decimal]:
    return [Decimal(f"{score:.3f}") for score in scores]  # a number to `write_csv`, that keeps its trailing zeros


@takes_paths
def write_json(evaluation: Evaluation, path: PathArg, comparison: Comparison | None = None) -> None:
    """Write all scores at full precision, from 0 to 1. An undefined score is null."""
    pixels = evaluation.pixels
    document = {
        "format": FORMAT,
        "split": evaluation.split,
        "scored_on": evaluation.scored_on,
        "settings": evaluation.settings.model_dump(),
        **_scores(evaluation),
        **_tracks(evaluation),
        "count_error": evaluation.count_error,
        "worst_count_error": evaluation.worst_count_error,
        "pixels": {name: getattr(pixels, name) for name in _PIXEL_METRICS} if pixels.pictures else None,
        "notes": list(evaluation.notes),
        "sequences": [
            {"name": each.name, "frames": len(each.frames), **_scores(each), **_tracks(each)}
            for each in evaluation.sequences
        ],
        "objects": [
            {"name": each.name, "sequence": each.sequence, "id": each.id, "predicted_id": each.predicted_id}
            | _scores(each)
            for each in evaluation.objects
        ],
    }
    if comparison is not None:
        document["against"] = {
            **_scores(comparison.other),
            "difference": comparison.difference,
            "interval": comparison.interval,
            "objects": [
                {"sequence": ours.sequence, "id": ours.id, **_scores(theirs), "difference": ours.jf - theirs.jf}
                for ours, theirs in comparison.objects
            ],
        }
    with together(), protect(path := Path(path)):
        write_text(path, json.dumps(_finite(document), indent=1, allow_nan=False) + "\n")


def _tracks(score: Evaluation | SequenceScore) -> dict[str, Any]:
    tracking, count = score.tracking, score.count
    return {
        "id_switches": score.id_switches,
        "tracking": tracking and {name: getattr(tracking, name) for name in map(str.lower, TRACKING_METRICS)},
        "count": count and {**count._asdict(), "error": count.error},
    }


def _scores(score: Evaluation | SequenceScore | ObjectScore) -> dict[str, Any]:
    return {"jf": score.jf, "jf_visible": score.jf_visible, "j": score.j._asdict(), "f": score.f._asdict()}


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
