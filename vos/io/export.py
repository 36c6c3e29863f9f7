"""A results folder as COCO or MOTS, a frame at a time."""

import filecmp
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from pycocotools import mask as coco_masks

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import Mask, PathArg, Progress, no_progress
from vos.io.atomic import atomic, clear_partials
from vos.io.images import list_files, subfolders
from vos.io.masks import read_mask
from vos.io.output import RUN_MARKER, SequenceOutput
from vos.io.video import video_name

FORMAT = 1
ExportFormat = Literal["coco", "mots"]
_CLASS = 1


class _Sequence(NamedTuple):
    name: str
    files: list[Path]
    tracked: bool
    """Whether an id is the same object on every frame."""

    @property
    def numbers(self) -> list[int]:
        """Frame numbers: the names, if they are numbers, so that gaps stay gaps."""
        stems = [file.stem for file in self.files]
        return list(map(int, stems)) if all(map(str.isdecimal, stems)) else list(range(len(stems)))


@takes_paths
def export_results(
    results: PathArg,
    out: PathArg,
    *,
    format: ExportFormat = "coco",
    category: str = "fruit",
    image_suffix: str = ".jpg",
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write `out/annotations.json` (or `out` itself, if it ends in .json), or `out/<sequence>.txt` for MOTS."""
    if format not in get_args(ExportFormat):
        raise VosError(f"there is no format '{format}'", f"Use one of: {', '.join(get_args(ExportFormat))}.")
    sequences, out = _sequences(Path(results)), Path(out)
    if format == "coco":
        path = out if out.suffix.lower() == ".json" else out / "annotations.json"
        return [_write(path, _coco(sequences, category, f".{image_suffix.lstrip('.')}", progress), overwrite)]
    if loose := next((sequence for sequence in sequences if not sequence.tracked), None):
        remedy = "Export it as COCO, or track the objects with `vos run`."
        raise VosError(f"'{loose.name}' was segmented frame by frame, so it has no tracks", remedy, path=results)
    return [_write(out / f"{sequence.name}.txt", _mots(sequence, progress), overwrite) for sequence in sequences]


def _sequences(results: Path) -> list[_Sequence]:
    sequences = []
    # A picture beside the sequences' folders is a plot or a first mask, and not the results.
    for folder in [folder for folder in subfolders(results) if list_files(folder, {".png"})] or [results]:
        if (files := list_files(folder, {".png"})) and not (folder / RUN_MARKER).exists():
            record = SequenceOutput(folder.absolute().parent, video_name(folder)).read_record()
            if record["recipe"] and not record["finished"]:
                raise VosError("is not finished", "Run the command that wrote it again, to go on.", path=folder)
            sequences.append(_Sequence(video_name(folder), files, record["recipe"].get("command") != "segment"))
    if not sequences:
        raise VosError("holds no masks", "Give the --out folder of `vos propagate`, `segment` or `run`.", path=results)
    return sequences


def _write(path: Path, pieces: Iterable[str], overwrite: bool) -> Path:
    with atomic(path) as partial:
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
        if path.exists() and not overwrite and not filecmp.cmp(path, partial, shallow=False):
            raise VosError("exists, and holds something else", "Add --overwrite, or give another --out.", path=path)
    clear_partials([path])
    return path


def _masks(sequence: _Sequence, progress: Progress) -> Iterator[tuple[int, Path, Mask]]:
    for done, (number, file) in enumerate(zip(sequence.numbers, sequence.files, strict=True), 1):
        yield number, file, read_mask(file)
        progress(sequence.name, done, len(sequence.files))


def _mots(sequence: _Sequence, progress: Progress) -> Iterator[str]:
    for number, _, mask in _masks(sequence, progress):
        for object_id, runs in encode_objects(mask):
            yield f"{number} {1000 * _CLASS + object_id} {_CLASS} {mask.shape[0]} {mask.shape[1]} {runs['counts']}\n"


def _coco(sequences: list[_Sequence], category: str, suffix: str, progress: Progress) -> Iterator[str]:
    head = {
        "info": {"description": "Exported by citrus-vos", "version": str(FORMAT)},
        "licenses": [],
        "categories": [{"id": _CLASS, "name": category}],
        "videos": [{"id": number, "name": sequence.name} for number, sequence in enumerate(sequences, 1)],
    }
    # The annotations come before the images, whose sizes are known only once their masks are read.
    yield json.dumps(head).removesuffix("}") + ', "annotations": ['
    images: list[dict[str, Any]] = []
    count = 0
    for video_id, sequence in enumerate(sequences, 1):
        for number, file, mask in _masks(sequence, progress):
            size = {"height": mask.shape[0], "width": mask.shape[1]}
            place = {"file_name": f"{sequence.name}/{file.stem}{suffix}", "video_id": video_id, "frame_id": number}
            images.append({"id": len(images) + 1, **place, **size})
            for object_id, runs in encode_objects(mask):
                count += 1
                entry = {"id": count, "image_id": len(images), "category_id": _CLASS, "iscrowd": 0}
                extent = {"area": int(coco_masks.area(runs)), "bbox": coco_masks.toBbox(runs).tolist()}
                track = {"track_id": object_id} if sequence.tracked else {}
                yield "," * (count > 1) + "\n" + json.dumps({**entry, **track, **extent, "segmentation": runs})
    yield f'\n], "images": {json.dumps(images)}}}\n'


def encode_objects(mask: Mask) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each id with its compressed run-length mask. The picture is passed over once, not once an object."""
    columns = mask.T.ravel()
    starts = np.r_[0, np.flatnonzero(columns[1:] != columns[:-1]) + 1]
    spans, ids = np.c_[starts, np.r_[starts[1:], mask.size]], columns[starts]
    order = np.argsort(ids, kind="stable")
    found, first = np.unique(ids[order], return_index=True)
    for object_id, own in zip(found.tolist(), np.split(spans[order], first[1:]), strict=True):
        if object_id:
            counts = np.trim_zeros(np.diff(own.ravel(), prepend=0, append=mask.size), "b").tolist()
            runs = coco_masks.frPyObjects({"size": list(mask.shape), "counts": counts}, *mask.shape)
            yield object_id, {"size": list(mask.shape), "counts": runs["counts"].decode()}
