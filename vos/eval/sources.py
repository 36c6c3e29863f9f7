"""Pairs true masks with predicted ones, from folders or from arrays, and finds all that is missing."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings
from vos.core.types import Mask, PathArg, Prediction
from vos.io.dataset import Clip, Dataset, LabelledImage, is_dataset, list_splits
from vos.io.images import list_entries
from vos.io.labels import ImageLabels
from vos.io.labels.names import fold, listed
from vos.io.labels.png import MaskLabels
from vos.io.masks import decode_mask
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
        return Decoded(source.labels.mask(source.size), numbered=False)
    if isinstance(source, MaskLabels):
        decoded = source.decode()
        return Decoded(np.minimum(decoded.ids, 1), decoded.void) if source.merged else decoded
    return decode_mask(source) if isinstance(source, Path) else source


@dataclass(frozen=True)
class Shot:
    """One labelled frame or photo, and the result for it."""

    name: str
    position: int
    truth: Source
    predicted: Source


@dataclass(frozen=True)
class Pairing:
    name: str
    first: Source
    """The first true mask, whether or not it is scored."""
    shots: list[Shot]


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
    """As in the official script, the split is `val` unless another is named."""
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


def pair_up(truth: Dataset | Scorable, results: Scorable, settings: EvalSettings) -> list[Pairing]:
    """Nothing is decoded here, so that a fault shows before any time is spent."""
    if isinstance(truth, Dataset):
        sequences = {clip.name: _from_clip(clip, settings) for clip in truth.sequences}
    else:
        arrays = _named_arrays(truth, "sequence").items()
        sequences = {name: _Truth(masks, {at: f"{at:05d}" for at in masks}) for name, masks in arrays}
    if not sequences:
        raise VosError("there are no true masks", "Give a data set, or at least one sequence of masks.")
    folder = Path(results) if isinstance(results, str | PathLike) else None
    found = _from_folder(folder, sequences) if folder else _named_arrays(results, next(iter(sequences)))
    pairings, missing = [], []
    for name, sequence in sequences.items():
        positions = _scored_positions(name, sequence, settings)
        if name not in found:
            missing.append(f"all of '{name}'")
        elif absent := [sequence.names[at] for at in positions if at not in found[name]]:
            missing.append(f"'{name}' frames {_spans(absent, [sequence.names[at] for at in positions])}")
        else:
            shots = [Shot(sequence.names[at], at, sequence.masks[at], found[name][at]) for at in positions]
            pairings.append(Pairing(name, next(iter(sequence.masks.values())), shots))
    if missing:
        remedy = "Every scored frame needs RESULTS/<sequence>/<frame>.png: finish the run, or choose another --split."
        if folder and not found and (others := [path.name for path in list_entries(folder) if path.is_dir()]):
            remedy = f"They hold only {listed(others)}. Give the results for these sequences, or another --split."
        raise VosError(f"the results lack {'; '.join(missing)}", remedy, path=folder)
    return pairings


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


def _from_clip(clip: Clip, settings: EvalSettings) -> _Truth:
    masks: dict[int, Source] = {}
    for position, labels in clip.labels.items():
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


def _from_folder(root: Path, sequences: Mapping[str, _Truth]) -> dict[str, dict[int, Source]]:
    folders = _by_name({path.name: path for path in list_entries(root) if path.is_dir()})
    if len(sequences) == 1 and not folders:  # the sequence's own folder was given
        folders = dict.fromkeys(sequences, root)
    found: dict[str, dict[int, Source]] = {}
    for name, sequence in sequences.items():
        if folder := folders.get(name) or folders.get(fold(name)):
            files = _by_name({path.stem: path for path in folder.iterdir() if path.suffix.lower() == ".png"})
            named = {at: files.get(frame) or files.get(fold(frame)) for at, frame in sequence.names.items()}
            found[name] = {at: file for at, file in named.items() if file}
    return found


def _by_name(paths: dict[str, Path]) -> dict[str, Path]:
    return {fold(name): path for name, path in paths.items()} | paths


def _named_arrays(given: Any, default_name: str) -> dict[str, dict[int, Source]]:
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
    """A tracker yields predictions in its order of travel, which may be backward. Others keep their order."""
    indexed = [(each.index if isinstance(each, Prediction) else None, _mask_of(each)) for each in masks]
    if len({index for index, _ in indexed} - {None}) == len(indexed):
        indexed.sort(key=lambda pair: pair[0] or 0)
    return [mask for _, mask in indexed]


def _mask_of(given: Mask | Prediction) -> Mask:
    return given.mask if isinstance(given, Prediction) else given
