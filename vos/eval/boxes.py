"""Scores tracks on their boxes, where the truth or the results have no masks."""

from collections.abc import Collection, Iterator, Mapping
from os import PathLike
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import Progress
from vos.eval.objects import ANY_SIZE, NO_OBJECTS, FrameObjects, name_key, read_mot, require_classes
from vos.eval.outputs import Results, missing_results_error, results_by_name
from vos.eval.result import SequenceScore
from vos.eval.sources import Scorable, Source, labelled_frames, load, named_arrays
from vos.eval.tracking import box_overlap, score_tracking
from vos.io.dataset import Clip, Dataset, LabelledImage
from vos.io.images import list_files, subfolders
from vos.io.labels.names import listed, subfolder
from vos.io.labels.png import MaskLabels

Tracks = dict[int, FrameObjects]
"""One sequence, by frame position. In MOT text the frames have no names, and every frame counts as labelled."""

_GT = ".gt.txt"


def read_mot_truth(path: Path, split: str | None, classes: Collection[str] | None) -> dict[str, Tracks]:
    """MOT boxes by sequence, which need no frames beside them. Empty if the truth is of another kind."""
    truth = {}
    for name, file in _mot_files(subfolder(path, split) if split else path).items():
        labels = read_mot(file)
        if any(each.format != "MOT" for each in labels.values()):
            return {}
        truth[name] = {at: FrameObjects.of_labels(each, ANY_SIZE) for at, each in labels.items()}
    require_classes(
        classes, {name for each in truth.values() for frame in each.values() for name in frame.classes}, path
    )
    return {name: {at: frame.of_classes(classes) for at, frame in each.items()} for name, each in truth.items()}


def _mot_files(path: Path) -> dict[str, Path]:
    if path.is_dir():
        files = [file for folder in [path, *subfolders(path)] if (file := folder / "gt" / "gt.txt").is_file()]
        files += [file for file in list_files(path, {".txt"}) if file.name.lower().endswith(_GT)]
    else:
        files = (
            [path] if path.suffix.lower() == ".txt" else list(filter(Path.is_file, [path.parent / f"{path.stem}{_GT}"]))
        )
    return {_sequence_name(file.absolute()): file for file in files}


def _sequence_name(file: Path) -> str:
    if file.name == "gt.txt":
        return (file.parent.parent if file.parent.name == "gt" else file.parent).resolve().name
    return file.name[: -len(_GT)] if file.name.lower().endswith(_GT) else file.stem


def has_box_tracks(dataset: Dataset) -> bool:
    """Whether some objects are labelled with an id and only a box."""
    return any(
        not labels.has_outlines and labels.has_ids and any(shape.kind == "box" for shape in labels.shapes)
        for clip in dataset.sequences
        for labels in clip.labels.values()
    )


def true_boxes(truth: Dataset | Scorable) -> dict[str, Tracks]:
    """The boxes of a data set's labels, or of arrays."""
    if isinstance(truth, Dataset):
        return {clip.name: dict(_clip_boxes(clip)) for clip in truth.sequences}
    return {name: _mask_boxes(masks) for name, masks in named_arrays(truth, "sequence").items()}


def _clip_boxes(clip: Clip) -> Iterator[tuple[int, FrameObjects]]:
    for at, labels in labelled_frames(clip).items():
        name = clip.frame_names[at]
        if isinstance(labels, MaskLabels):
            yield at, FrameObjects.of_mask(name, load(labels).ids)
        else:
            yield at, FrameObjects.of_labels(labels, LabelledImage(clip, at, clip.name).size, name)


def _mask_boxes(masks: Mapping[int, Source]) -> Tracks:
    return {at: FrameObjects.of_mask(f"{at:05d}", load(mask).ids) for at, mask in masks.items()}


def score_box_tracks(
    truth: Mapping[str, Tracks], results: Scorable, classes: Collection[str] | None, progress: Progress
) -> list[SequenceScore]:
    """Score each sequence on its labelled frames, as far as the run covered them."""
    path = Path(results) if isinstance(results, str | PathLike) else None
    found = results_by_name(path, truth) if path else named_arrays(results, next(iter(truth)))
    if missing := [f"all of '{name}'" for name in truth if name not in found]:
        raise missing_results_error(missing, path, any_found=bool(found))
    if path and classes:
        require_classes(
            classes, {kind for each in found.values() if isinstance(each, Results) for kind in each.classes}, path
        )
    scores = []
    for done, (name, true) in enumerate(truth.items(), 1):
        if isinstance(stored := found[name], Results):
            stored.require_tracks("Track the objects with `vos run`.")
            if absent := _missing_masks(true, stored):
                raise missing_results_error([f"'{name}' frames {listed(absent)}"], path, any_found=True)
            predicted, chosen = stored.objects_of(classes), stored.chosen_frames
        else:
            predicted, chosen = {at: each._replace(name="") for at, each in _mask_boxes(stored).items()}, None
        pairs = [pair for at, pair in _paired(true, predicted).items() if chosen is None or at in chosen]
        overlaps = [box_overlap(first.ids, first.boxes, second.ids, second.boxes) for first, second in pairs]
        scores.append(SequenceScore.of_tracks(name, score_tracking(overlaps)))
        progress("Scoring", done, len(truth))
    if not any(each.count and each.count.true for each in scores):
        raise VosError("no scored frame holds a true object", "Check that the truth covers the frames that were run.")
    return scores


def _missing_masks(true: Tracks, results: Results) -> list[str]:
    """The labelled frames that a bare folder of masks lacks. A table or MOT text leaves out only empty frames."""
    if results.text or results.table.exists():
        return []
    written = {"", *(name_key(file.stem) for file in results.mask_files.values())}
    return [each.name for each in true.values() if name_key(each.name) not in written]


def _paired(true: Tracks, predicted: Tracks) -> dict[int, tuple[FrameObjects, FrameObjects]]:
    """Frames are matched by name where both sides have names, and otherwise by position."""
    if not any(each.name for each in true.values()):
        true = {at: true.get(at, NO_OBJECTS) for at in sorted({*true, *predicted})}
    elif named := {name_key(each.name): each for each in predicted.values() if each.name}:
        return {at: (each, named.get(name_key(each.name), NO_OBJECTS)) for at, each in true.items()}
    return {at: (each, predicted.get(at, NO_OBJECTS)) for at, each in true.items()}
