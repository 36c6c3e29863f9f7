"""Pairs true masks with predicted ones, from folders or from arrays, and finds all that is missing."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings
from vos.core.types import Mask, PathArg, Prediction
from vos.eval.objects import MOT_FORMATS, require_classes
from vos.eval.outputs import Results, missing_results_error, results_by_name
from vos.io.dataset import Clip, Dataset, LabelledImage, is_dataset, list_splits
from vos.io.labels import ImageLabels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.names import fold
from vos.io.labels.png import MaskLabels
from vos.io.masks import check_size, decode_mask
from vos.io.masks.ids import Decoded, as_ids, two_valued, with_void

Masks = Iterable[Mask | Prediction] | Mapping[int, Mask]
"""One sequence: a (T, H, W) array, masks or predictions in order, or masks by frame position."""
Scorable = PathArg | Masks | Mapping[str, Masks]


@dataclass(frozen=True)
class Drawn:
    """Labels that are shapes, and the size to draw them at."""

    labels: ImageLabels
    size: tuple[int, int]


Source = Path | Decoded | MaskLabels | Drawn


def load(source: Source) -> Decoded:
    if isinstance(source, Drawn):
        return source.labels.decode(source.size)
    if isinstance(source, MaskLabels):
        return source.decode()
    return decode_mask(source) if isinstance(source, Path) else source


@dataclass(frozen=True)
class FramePair:
    """One labelled frame or photo, and the result for it."""

    name: str
    position: int
    truth: Source
    predicted: Source | DrawnLabels
    """Shapes are drawn at the true mask's size."""
    dropped: tuple[int, ...] = ()
    """The predicted ids of classes that are not being scored."""


def load_pair(pair: FramePair) -> tuple[Decoded, Decoded]:
    """The true mask and the predicted one."""
    truth, source = load(pair.truth), pair.predicted
    predicted = load(Drawn(source, truth.ids.shape) if isinstance(source, DrawnLabels) else source)
    path = source if isinstance(source, Path) else None
    check_size(predicted.ids, truth.ids.shape, path, of=f"the true mask of frame {pair.name}")
    if predicted.void is not None and truth.void is None and not predicted.ids.any():
        # A prediction of only void is a 0/255 mask saved with a palette.
        predicted = two_valued(predicted.void)
    if pair.dropped:
        predicted = replace(predicted, ids=predicted.ids * ~np.isin(predicted.ids, pair.dropped))
    return truth, predicted


@dataclass(frozen=True)
class SequencePair:
    name: str
    first: Source
    """The first true mask, whether or not it is scored."""
    frames: list[FramePair]


@dataclass(frozen=True)
class _Truth:
    masks: Mapping[int, Source]
    names: Mapping[int, str]


def open_truth(
    path: PathArg,
    results: Scorable,
    settings: EvalSettings,
    *,
    split: str | None,
    classes: Collection[str] | None,
    resolution: str | None,
) -> Dataset:
    """Open the true data set. As in the official script, the default split is `val`."""
    try:
        if split is None and Path(path).is_dir() and "val" in list_splits(path):
            split = "val"
        unsupervised = settings.task == "unsupervised"
        return Dataset(path, split, classes=classes, resolution=resolution, unsupervised=unsupervised)
    except VosError as error:
        if isinstance(results, str | PathLike) and Path(path).is_dir() and is_dataset(results) and not is_dataset(path):
            remedy = "Give the truth first, and then the results."
            raise VosError(f"is not a data set, but {results} is", remedy, path=path) from error
        raise


def pair_up(
    truth: Dataset | Scorable, results: Scorable, settings: EvalSettings, classes: Collection[str] | None
) -> list[SequencePair]:
    """Match each scored frame to its result, and list all that are missing. No mask is decoded yet."""
    if isinstance(truth, Dataset):
        sequences = {clip.name: _from_clip(clip, settings) for clip in truth.sequences}
    else:
        arrays = named_arrays(truth, "sequence").items()
        sequences = {name: _Truth(masks, {at: f"{at:05d}" for at in masks}) for name, masks in arrays}
    if not sequences:
        raise VosError("there are no true masks", "Give a data set, or at least one sequence of masks.")
    path = Path(results) if isinstance(results, str | PathLike) else None
    found: Mapping[str, Mapping[int, Source | DrawnLabels]]
    stored = results_by_name(path, sequences) if path else {}
    if path:
        require_classes(classes, {kind for each in stored.values() if classes for kind in each.classes}, path)
        sequences |= {name: _within_frame_range(name, sequences[name], each) for name, each in stored.items()}
        found = {name: _stored_masks(each, sequences[name]) for name, each in stored.items()}
    else:
        found = named_arrays(results, next(iter(sequences)))
    pairs, missing = [], []
    for name, sequence in sequences.items():
        positions = _scored_positions(name, sequence, settings)
        if name not in found:
            missing.append(f"all of '{name}'")
        elif absent := [sequence.names[at] for at in positions if at not in found[name]]:
            missing.append(f"'{name}' frames {_spans(absent, [sequence.names[at] for at in positions])}")
        else:
            dropped = _other_classes(stored[name], classes) if classes and stored else ()
            frames = [
                FramePair(sequence.names[at], at, sequence.masks[at], found[name][at], dropped) for at in positions
            ]
            pairs.append(SequencePair(name, next(iter(sequence.masks.values())), frames))
    if missing:
        raise missing_results_error(missing, path, any_found=bool(found))
    return pairs


def _other_classes(results: Results, classes: Collection[str]) -> tuple[int, ...]:
    return tuple(results.track_ids() - results.track_ids(classes)) if any(results.classes) else ()


def _within_frame_range(name: str, truth: _Truth, results: Results) -> _Truth:
    """Only the frames that a run with `--start`, `--end` or `--every` covered."""
    if results.chosen_frames is None:
        return truth
    written = set(map(fold, results.written_masks))
    masks = {at: mask for at, mask in truth.masks.items() if fold(truth.names[at]) in written}
    if not masks:
        remedy = "Run it again with a --start, --end and --every that cover some."
        raise VosError(f"the run covers none of the labelled frames of '{name}'", remedy, path=results.folder)
    return _Truth(masks, truth.names)


def _spans(absent: list[str], names: list[str]) -> str:
    """`absent` with each run of neighbours among `names` shortened to its ends."""
    gone = set(absent)
    runs = (list(run) for is_gone, run in groupby(names, gone.__contains__) if is_gone)
    return ", ".join(run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs)


def _scored_positions(name: str, sequence: _Truth, settings: EvalSettings) -> list[int]:
    if not sequence.masks:
        raise VosError(f"'{name}' has no true masks", "Label some of its frames, or choose another --split.")
    positions = list(sequence.masks) if settings.scores_ends else list(sequence.masks)[1:-1]
    if not positions:
        problem = f"'{name}' has no labelled frame between its first and its last, which the protocol leaves out"
        raise VosError(problem, "Add --ends to score those too, or --foreground if these are photos.")
    return positions


def labelled_frames(clip: Clip) -> Mapping[int, ImageLabels]:
    """By position. MOT text has no row for an empty frame, so it labels every frame."""
    first = next(iter(clip.labels.values()), None)
    if not isinstance(first, DrawnLabels) or first.format not in MOT_FORMATS:
        return clip.labels
    return {at: clip.labels.get(at, replace(first, shapes=())) for at in range(len(clip.frame_names))}


def _from_clip(clip: Clip, settings: EvalSettings) -> _Truth:
    masks: dict[int, Source] = {}
    for position, labels in labelled_frames(clip).items():
        if isinstance(labels, MaskLabels):
            masks[position] = labels
        elif not labels.has_outlines:
            problem = f"labels '{labels.name}' with points or boxes, which masks cannot be scored against"
            raise VosError(problem, "Outline the objects of the pictures that you score on.", path=labels.source)
        elif not (labels.has_ids or settings.foreground):
            problem = "does not say which object is which from frame to frame"
            raise VosError(problem, "Add --foreground to score all objects as one.", path=labels.source)
        else:
            masks[position] = Drawn(labels, LabelledImage(clip, position, clip.name).size)
    return _Truth(masks, {position: clip.frame_names[position] for position in masks})


def _stored_masks(results: Results, truth: _Truth) -> Mapping[int, Source | DrawnLabels]:
    if results.text:
        empty = DrawnLabels(name=results.name, source=results.text, format="MOTS")
        return {at: results.labels.get(at, empty) for at in truth.masks}
    paths = results.folder.iterdir() if results.has_masks else []
    files = {path.stem: path for path in paths if path.suffix.lower() == ".png"}
    files = {fold(name): path for name, path in files.items()} | files
    return {at: file for at, name in truth.names.items() if (file := files.get(name) or files.get(fold(name)))}


def named_arrays(given: Any, default_name: str) -> dict[str, dict[int, Source]]:
    is_named = isinstance(given, Mapping) and all(isinstance(name, str) for name in given)
    return {name: _from_arrays(masks) for name, masks in (given if is_named else {default_name: given}).items()}


def _from_arrays(masks: Any) -> dict[int, Source]:
    """Arrays follow the rules for files: in 8 bits, 255 is void, unless the whole sequence is 0 and 255."""
    placed = sorted(masks.items()) if isinstance(masks, Mapping) else enumerate(_in_frame_order(masks))
    arrays = {at: np.asarray(_mask_of(each)) for at, each in placed}
    checked = {at: as_ids(array) for at, array in arrays.items()}
    if all(array.dtype == bool or ((array == 0) | (array == 255)).all() for array in arrays.values()):
        return {at: two_valued(ids > 0) for at, ids in checked.items()}
    return {at: with_void(arrays[at]) if arrays[at].dtype == np.uint8 else Decoded(ids) for at, ids in checked.items()}


def _in_frame_order(masks: Iterable[Mask | Prediction]) -> list[Mask]:
    """Sort predictions by `index`, since a tracker may run backward. Plain masks keep their order."""
    indexed = [(each.index if isinstance(each, Prediction) else None, _mask_of(each)) for each in masks]
    if len({index for index, _ in indexed} - {None}) == len(indexed):
        indexed.sort(key=lambda pair: pair[0] or 0)
    return [mask for _, mask in indexed]


def _mask_of(given: Mask | Prediction) -> Mask:
    return given.mask if isinstance(given, Prediction) else given
