"""One video's labels while they are being made: a LabelMe file a frame, which every command reads."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vos.core.errors import VosError
from vos.core.types import Mask
from vos.io.atomic import write_text
from vos.io.dataset import labels_for
from vos.io.digest import digest_files
from vos.io.images import list_entries
from vos.io.labels import ImageLabels, read_labels
from vos.io.labels.drawn import DrawnLabels
from vos.io.video import Video
from vos.vision.outline import Point
from vos.vision.regions import measure_regions

FRUIT = "fruit"
"""The class of an object that was given none."""
_AUTHOR = "citrus-vos"
_REMOVALS = ".removed.json"


@dataclass(frozen=True)
class FrameMarks:
    """All that was marked on one frame."""

    mask: Mask
    classes: Mapping[int, str] = field(default_factory=dict)
    background: tuple[Point, ...] = ()
    """Places that show no fruit."""
    removed: tuple[int, ...] = ()
    """The objects that are not followed from this frame on."""


@dataclass(frozen=True)
class Stored:
    """A frame's marks as they lie on disk."""

    text: str = ""
    removed: tuple[int, ...] = ()

    @property
    def version(self) -> str:
        return hashlib.sha256(f"{self.text}{self.removed}".encode()).hexdigest()[:16]


class MarkFolder:
    """`folder/<frame name>.json`. Other tools' labels in the folder are read too, and never changed."""

    def __init__(self, video: Video, folder: Path) -> None:
        self.video, self.folder = video, folder
        self._positions = {f"{name}.json": index for index, name in enumerate(video.frame_names)}
        self._foreign: tuple[object, Mapping[int, ImageLabels]] = ([], {})
        self._read = lru_cache(4096)(lambda path, stamp: read_labels(path)[0])
        self._classes = lru_cache(4096)(self._classes_of)

    def labels(self) -> dict[int, ImageLabels]:
        """By rising frame position. Only the files that changed are read again."""
        stamps = {entry: _stamp(entry) for entry in list_entries(self.folder)} if self.folder.is_dir() else {}
        own = {self._positions[path.name]: path for path in stamps if path.name in self._positions}
        others = [item for item in stamps.items() if item[0].name not in self._positions]
        if others != self._foreign[0]:
            found = labels_for(self.video, self.folder) if others else {}
            self._foreign = others, {frame: labels for frame, labels in found.items() if frame not in own}
        ours = {frame: self._read(path, stamps[path]) for frame, path in own.items()}
        return dict(sorted({**self._foreign[1], **ours}.items()))

    def objects(self) -> dict[int, dict[int, str]]:
        """By frame position, the class of each object that is marked there."""
        return {frame: self._classes(labels) for frame, labels in self.labels().items()}

    def removals(self) -> dict[int, tuple[int, ...]]:
        """By frame position, the objects that end there: what `vos propagate` takes as `--remove`."""
        path = self.folder / _REMOVALS
        try:
            stored = json.loads(path.read_bytes())["frames"] if path.exists() else {}
            return {int(frame): tuple(map(int, ids)) for frame, ids in stored.items()}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise VosError("is damaged", "Delete it, and remove those fruit again.", path=path) from error

    def followed_at(self, frame: int) -> dict[int, str]:
        """The class of each object that is marked on or before this frame, and not removed since."""
        objects, removals = self.objects(), self.removals()
        live: dict[int, str] = {}
        for index in sorted(index for index in {*objects, *removals} if index <= frame):
            live |= objects.get(index, {})
            for object_id in removals.get(index, ()):
                live.pop(object_id, None)
        return live

    def digests(self) -> dict[str, str]:
        """By frame position, a digest of all that is marked there."""
        labels, removals = self.labels(), self.removals()
        files = {frame: digest_files([found.source])[:16] for frame, found in labels.items()}
        return {str(frame): f"{files.get(frame)} {removals.get(frame)}" for frame in sorted({*labels, *removals})}

    def first_change(self, digests: Mapping[str, str]) -> int | None:
        """The first frame whose marks differ from those that had these `digests`."""
        return min((int(frame) for frame, _ in self.digests().items() ^ digests.items()), default=None)

    def next_id(self) -> int:
        groups = *self.objects().values(), *self.removals().values()
        return max((object_id for group in groups for object_id in group), default=0) + 1

    def load(self, frame: int) -> FrameMarks:
        labels, removed = self.labels().get(frame), self.removals().get(frame, ())
        if labels is None:
            return FrameMarks(np.zeros(self.video.size, np.uint16), removed=removed)
        mask = labels.mask(self.video.size, instances=True).astype(np.uint16)
        background = tuple((x, y) for x, y in labels.background_points.tolist())
        return FrameMarks(mask, self._classes(labels), background, removed)

    def stored(self, frame: int) -> Stored:
        path = self._path(frame)
        return Stored(path.read_text("utf-8", "replace") if path.exists() else "", self.removals().get(frame, ()))

    def encode(self, frame: int, marks: FrameMarks) -> Stored:
        shapes = [
            *(_mask_shape(marks, region.id, region[4:]) for region in measure_regions(marks.mask)),
            *(_shape("background", "point", [list(point)]) for point in marks.background),
        ]
        height, width = self.video.size
        picture = {"imagePath": self._picture(frame), "imageData": None, "imageHeight": height, "imageWidth": width}
        document: dict[str, Any] = {"version": "5.5.0", "author": _AUTHOR, "flags": {}, "shapes": shapes, **picture}
        return Stored(json.dumps(document) + "\n" if shapes else "", tuple(sorted(marks.removed)))

    def save(self, frame: int, new: Stored) -> None:
        """Write a frame's marks. An unmarked frame gets no file: training would read one as showing no fruit."""
        old, labels = self.stored(frame), self.labels().get(frame)
        if labels is not None and not _is_ours(labels, old.text):
            remedy = "Change it in that tool, or mark another frame."
            raise VosError("holds another tool's labels for this frame", remedy, path=labels.source)
        # A removal is written before its mask goes, and dropped after the mask is back: a fault between loses no mark.
        self._save_removals(frame, tuple(sorted({*old.removed, *new.removed})))
        if new.text:
            write_text(self._path(frame), new.text)
        else:
            self._path(frame).unlink(missing_ok=True)
        self._save_removals(frame, new.removed)

    def _save_removals(self, frame: int, removed: tuple[int, ...]) -> None:
        if (stored := self.removals()).get(frame, ()) != removed:
            frames = {index: ids for index, ids in (stored | {frame: removed}).items() if ids}
            write_text(self.folder / _REMOVALS, json.dumps({"format": 1, "frames": frames}) + "\n")

    def _path(self, frame: int) -> Path:
        return self.folder / f"{self.video.frame_names[frame]}.json"

    def _picture(self, frame: int) -> str:
        """The frame's own file, or else the one that `vos frames` would write."""
        if self.video.path.is_dir():
            return f"../../{self.video.name}/{self.video.files[frame].name}"
        return f"{self.video.frame_names[frame]}.jpg"

    def _classes_of(self, labels: ImageLabels) -> dict[int, str]:
        if isinstance(labels, DrawnLabels):
            return {object_id: shapes[0].label or FRUIT for object_id, shapes in labels.objects.items()}
        return {region.id: FRUIT for region in measure_regions(labels.mask(self.video.size, instances=True))}


def _is_ours(labels: ImageLabels, text: str) -> bool:
    """Whether the file holds only shapes that we write. LabelMe keeps our `author` when it adds polygons."""
    shapes = labels.shapes if isinstance(labels, DrawnLabels) else ()
    return f'"{_AUTHOR}"' in text and all(one.kind == ("point" if one.is_background else "bitmap") for one in shapes)


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size, status.st_ino


def _mask_shape(marks: FrameMarks, object_id: int, box: tuple[int, ...]) -> dict[str, Any]:
    left, top, width, height = box
    pixels = marks.mask[top : top + height, left : left + width] == object_id
    png = cv2.imencode(".png", pixels.astype(np.uint8) * 255, [cv2.IMWRITE_PNG_BILEVEL, 1])[1]
    corners = [[left, top], [left + width - 1, top + height - 1]]
    shape = _shape(marks.classes.get(object_id, FRUIT), "mask", corners)
    return shape | {"group_id": object_id, "mask": base64.b64encode(png).decode()}


def _shape(label: str, kind: str, points: list[Any]) -> dict[str, Any]:
    return {"label": label, "shape_type": kind, "points": points, "group_id": None, "flags": {}}
