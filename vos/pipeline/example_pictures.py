"""What DATA and --examples stand for: unlabelled pictures, a few of which hold examples."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from vos.core.errors import VosError
from vos.core.types import Frame, PathArg, Size
from vos.io.dataset import labels_for, list_splits
from vos.io.dataset.frames import place_labels
from vos.io.images import image_size, read_image
from vos.io.labels import ImageLabels, read_labels
from vos.io.labels.drawn import drawn_on
from vos.io.labels.names import fold
from vos.io.labels.shapes import Shape, coordinates, rectangle
from vos.io.video import Video
from vos.pipeline.sources import find_sources
from vos.segment.marks import Mark

Given = PathArg | Sequence[Mark | Sequence[float]]
"""A label file or folder, or marks. A bare (x, y) or (left, top, right, bottom) is on the first picture."""


@dataclass(frozen=True)
class Picture:
    """A photo, or a frame of a video."""

    source: str
    video: Video = field(compare=False)
    position: int

    @property
    def name(self) -> str:
        return self.video.frame_names[self.position]

    @property
    def size(self) -> Size:
        return image_size(self.video.files[self.position]) if self.video.reader == "pillow" else self.video.size

    def read(self) -> Frame:
        # Photos may differ in size, which a `Video` refuses.
        return (
            read_image(self.video.files[self.position]) if self.video.reader == "pillow" else self.video[self.position]
        )


def open_videos(data: PathArg, split: str | None) -> dict[str, Video]:
    """The videos and folders of photos in `data`, by name. Labels that lie among them are not looked at."""
    if split is None and Path(data).is_dir() and "train" in list_splits(data):
        split = "train"
    return {source.name: source.open()[0] for source in find_sources(data, split=split, no_mask=True)}


def pictures_of(videos: Mapping[str, Video]) -> list[Picture]:
    return [Picture(name, video, position) for name, video in videos.items() for position in range(len(video))]


def place_examples(
    examples: Given, videos: Mapping[str, Video], classes: Collection[str] | None
) -> dict[Picture, ImageLabels]:
    """The pictures that hold examples or background points, and those."""
    is_file = isinstance(examples, str | PathLike)
    placed = _from_file(Path(examples), videos, classes) if is_file else _from_marks(examples, videos)  # type: ignore[arg-type]
    path = Path(examples) if is_file else None  # type: ignore[arg-type]
    fruit = {picture: len(labels.points(picture.size)) for picture, labels in placed.items()}
    for picture, labels in placed.items():
        height, width = picture.size
        beyond = ((labels.background_points < -1) | (labels.background_points > (width, height))).any()
        if beyond or fruit[picture] < len(getattr(labels, "objects", ())):
            problem = f"an example lies outside '{picture.name}', which is {width}×{height}"
            raise VosError(problem, "Give x before y, in pixels from the top left of the upright picture.", path=path)
    return {picture: labels for picture, labels in placed.items() if fruit[picture] or len(labels.background_points)}


def _from_file(path: Path, videos: Mapping[str, Video], classes: Collection[str] | None) -> dict[Picture, ImageLabels]:
    placed: dict[Picture, ImageLabels] = {}
    faults: list[VosError] = []
    found, shared = read_labels(path, classes=classes), len(videos) > 1
    for name, video in videos.items():
        try:
            if video.reader == "pillow" and shared:
                own = place_labels(found, video.frame_names, name, faults.append)
            else:
                own = dict(labels_for(video, path, classes=classes, shared=shared))
        except VosError as fault:
            faults.append(fault)
        else:
            placed |= {Picture(name, video, position): labels for position, labels in own.items()}
    if faults and len(placed) < len(found):  # A video without examples is no fault, but an example left over is.
        raise faults[0]
    return placed


def _from_marks(marks: Sequence[Mark | Sequence[float]], videos: Mapping[str, Video]) -> dict[Picture, ImageLabels]:
    shapes: dict[Picture, list[Shape]] = {}
    for mark in (mark if isinstance(mark, Mark) else Mark(mark) for mark in marks):
        try:
            is_box = np.shape(mark.xy) == (4,)
            xy = rectangle(mark.xy) if is_box else coordinates(mark.xy).reshape(1, 2)
        except (ValueError, TypeError) as error:
            raise VosError(f"{mark.xy} is no example", "Give (x, y), or (left, top, right, bottom).") from error
        shapes.setdefault(_picture(mark.picture, videos), []).append(
            Shape("box" if is_box else "point", xy, mark.label)
        )
    return {picture: drawn_on(None, Path("examples"), "marks", own) for picture, own in shapes.items()}


def _picture(given: int | str, videos: Mapping[str, Video]) -> Picture:
    source, _, key = str(given).rpartition("/")
    for name, video in videos.items():
        if source and fold(source) not in (fold(name), fold(video.path.name)):
            continue
        names = [fold(frame) for frame in video.frame_names]
        if isinstance(given, str) and (stem := next((s for s in (key, Path(key).stem) if fold(s) in names), None)):
            return Picture(name, video, names.index(fold(stem)))
        if key.isdecimal() and int(key) < len(video):
            return Picture(name, video, int(key))
    raise VosError(f"there is no picture '{given}'", "Give a frame's position from 0, or a photo's name.")
