"""The scores as files for other programs: the official tool's two CSV files, and JSON."""

import json
import math
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from vos.core.types import PathArg
from vos.eval.compare import Comparison
from vos.eval.result import Evaluation, ObjectScore, SequenceScore
from vos.io.atomic import write_text
from vos.io.tables import write_csv

FORMAT = 1
_GLOBAL = ("J&F-Mean", "J-Mean", "J-Recall", "J-Decay", "F-Mean", "F-Recall", "F-Decay")


def write_davis_tables(evaluation: Evaluation, folder: PathArg) -> tuple[Path, Path]:
    """Options join the files' names, so that their scores never replace, or pass for, the official protocol's."""
    tag = "-".join([re.sub(r"[/\\]", "-", evaluation.split or "all"), *evaluation.settings.departures])
    overall, by_object = (Path(folder, f"{kind}_results-{tag}.csv") for kind in ("global", "per-sequence"))
    write_csv(overall, _GLOBAL, [_rounded(evaluation.jf, *evaluation.j, *evaluation.f)])
    rows = ([each.name, *_rounded(each.j.mean, each.f.mean)] for each in evaluation.objects)
    write_csv(by_object, ("Sequence", "J-Mean", "F-Mean"), rows)
    return overall, by_object


def _rounded(*scores: float) -> list[Decimal]:
    return [Decimal(f"{score:.3f}") for score in scores]  # a number to `write_csv`, that keeps its trailing zeros


def write_json(evaluation: Evaluation, path: PathArg, comparison: Comparison | None = None) -> None:
    """Full precision, from 0 to 1. What is undefined is null."""
    pixels = evaluation.pixels
    document = {
        "format": FORMAT,
        "split": evaluation.split,
        "settings": evaluation.settings.model_dump(),
        **_scores(evaluation),
        "id_switches": evaluation.id_switches,
        "pixels": {
            name: getattr(pixels, name) for name in ("pictures", "accuracy", "iou", "miou", "count_mae", "q_cs")
        },
        "notes": list(evaluation.notes),
        "sequences": [
            {"name": each.name, "frames": len(each.shots), **_scores(each), "id_switches": each.id_switches}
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
    write_text(Path(path), json.dumps(_finite(document), indent=1, allow_nan=False) + "\n")


def holds_other_json(path: Path) -> bool:
    """Whether a report at `path` would replace something else. Labels and models' descriptions are JSON too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(100)
    return bool(head) and not re.match(rb'\{\s*"format":\s*\d+,\s*"split":', head)


def _scores(score: Evaluation | SequenceScore | ObjectScore) -> dict[str, Any]:
    return {"jf": score.jf, "jf_visible": score.jf_visible, "j": score.j._asdict(), "f": score.f._asdict()}


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
