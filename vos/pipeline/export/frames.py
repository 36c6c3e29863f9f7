"""What every format is written from: each frame's objects and, if wanted, its mask."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_masks

from vos.core.errors import VosError
from vos.core.types import Mask, Progress
from vos.eval.objects import NO_OBJECTS, FrameObjects
from vos.eval.outputs import Results
from vos.io.images import image_size
from vos.io.masks import read_mask

Files = Iterable[tuple[str, Iterable[str]]]
"""Each file's path within the output folder, and its text in pieces."""


class ExportedFrame(NamedTuple):
    position: int
    size: tuple[int, int]
    objects: FrameObjects
    mask: Mask | None


def read_frames(results: Results, progress: Progress, *, boxes: bool) -> Iterator[ExportedFrame]:
    """Every frame that has a mask file or, in a run without masks, that has objects."""
    if not results.has_masks:
        if not (size := results.record["summary"].get("size")):
            remedy = "Keep its .vos folder beside it, or use --format mot."
            raise VosError("does not say how large the frames are", remedy, path=results.table)
        yield from (ExportedFrame(at, (size[0], size[1]), each, None) for at, each in results.objects.items())
        return
    listed = results.objects if results.table.exists() else None
    for done, (at, file) in enumerate(results.mask_files.items(), 1):
        if boxes and listed is not None:
            yield ExportedFrame(at, image_size(file), listed.get(at, NO_OBJECTS)._replace(name=file.stem), None)
        else:
            mask = read_mask(file)
            objects = _with_table_values(FrameObjects.of_mask(file.stem, mask), (listed or {}).get(at, NO_OBJECTS))
            yield ExportedFrame(at, (mask.shape[0], mask.shape[1]), objects, None if boxes else mask)
        progress(results.name, done, len(results.mask_files))


def _with_table_values(drawn: FrameObjects, listed: FrameObjects) -> FrameObjects:
    """A mask's objects, with the box, class and score that the table gives each."""
    _, ours, theirs = np.intersect1d(drawn.ids, listed.ids, return_indices=True)
    drawn.boxes[ours], drawn.scores[ours] = listed.boxes[theirs], listed.scores[theirs]
    classes = dict(zip(listed.ids.tolist(), listed.classes, strict=True))
    return drawn._replace(classes=[classes.get(number, "") for number in drawn.ids.tolist()])


def class_names(sequences: Sequence[Results], default: str) -> list[str]:
    """The classes of all the sequences, sorted. Objects without one are `default`."""
    return sorted({name or default for each in sequences for name in each.classes}) or [default]


def encode_objects(mask: Mask) -> dict[int, dict[str, Any]]:
    """Each id's compressed run-length mask. The picture is passed over once, not once an object."""
    columns = mask.T.ravel()
    starts = np.r_[0, np.flatnonzero(columns[1:] != columns[:-1]) + 1]
    spans, ids = np.c_[starts, np.r_[starts[1:], mask.size]], columns[starts]
    order = np.argsort(ids, kind="stable")
    found, first = np.unique(ids[order], return_index=True)
    encoded = {}
    for object_id, own in zip(found.tolist(), np.split(spans[order], first[1:]), strict=True):
        if object_id:
            counts = np.trim_zeros(np.diff(own.ravel(), prepend=0, append=mask.size), "b").tolist()
            runs = coco_masks.frPyObjects({"size": list(mask.shape), "counts": counts}, *mask.shape)
            encoded[object_id] = {"size": list(mask.shape), "counts": runs["counts"].decode()}
    return encoded
