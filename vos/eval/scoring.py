"""`vos.evaluate`: scores masks if both sides have them, or else boxes, or else counts."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.eval.boxes import has_box_tracks, read_mot_truth, score_box_tracks, true_boxes
from vos.eval.counts import score_counts
from vos.eval.masks import score_masks
from vos.eval.outputs import results_by_name
from vos.eval.result import Evaluation, SequenceScore
from vos.eval.sources import Scorable, open_truth, pair_up
from vos.io.dataset import Dataset
from vos.io.labels.names import listed


@takes_paths
def evaluate(
    truth: Dataset | Scorable,
    results: Scorable,
    *,
    split: str | None = None,
    classes: Collection[str] | None = None,
    resolution: str | None = None,
    config: PathArg | None = None,
    settings: EvalSettings | None = None,
    workers: int = 1,
    progress: Progress = no_progress,
    **options: Any,
) -> Evaluation:
    """Score results, from 0 to 1. Masks follow the DAVIS protocol unless `options`, as in `vos eval`, say otherwise.

    Each side is a path, one sequence of masks, or a dict of sequences by name. A sequence is a (T, H, W) array, masks
    or predictions in order, or a dict of masks by frame position. More than one of `workers` starts processes.

        vos.evaluate("DAVIS", "results", split="val").jf
        vos.evaluate("row7.gt.txt", "results").tracking.hota
        vos.evaluate("counts.csv", "results").count_error
    """
    settings = EvalSettings.load(config, settings, **options)
    classes = [classes] if isinstance(classes, str) else classes
    results = Path(results) if isinstance(results, str | PathLike) else results
    boxes = None
    if isinstance(truth, str | PathLike):
        path = Path(truth)
        if path.suffix.lower() in (".csv", ".tsv"):
            if not isinstance(results, Path):
                raise VosError("hand counts are scored against a folder", "Give the --out folder of `vos run`.")
            sequences, notes = score_counts(path, results, classes)
            return Evaluation("counts", settings, split, sequences, notes=notes)
        if not (boxes := read_mot_truth(path, split, classes)):
            truth = open_truth(path, results, settings, split=split, classes=classes, resolution=resolution)
    dataset = truth if isinstance(truth, Dataset) else None
    split = dataset.split if dataset else split
    if boxes or settings.boxes or _lacks_masks(dataset, results):
        if settings.foreground:
            raise VosError("--foreground needs masks on both sides, and these are scored on boxes", "Leave it out.")
        sequences = score_box_tracks(boxes or true_boxes(truth), results, classes, progress)
        return Evaluation("boxes", settings, split, sequences)
    sequences, pixels = score_masks(pair_up(truth, results, settings, classes), settings, workers, progress)
    return Evaluation("masks", settings, split, sequences, pixels, _notes(sequences), dataset)


def _lacks_masks(dataset: Dataset | None, results: Scorable) -> bool:
    if dataset is None:
        return False
    names = [clip.name for clip in dataset.sequences]
    stored = results_by_name(results, names).values() if isinstance(results, Path) else []
    return any(each.only_boxes for each in stored) or has_box_tracks(dataset)


def _notes(sequences: Sequence[SequenceScore]) -> list[str]:
    unseen = [each.name for sequence in sequences for each in sequence.objects if not each.visible.any()]
    if not unseen:
        return []
    return [f"No scored frame shows {listed(unseen)}. An empty mask scores 100 there; --visible leaves them out."]
