"""Checks that every frame is there and can be decoded."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from vos.core.errors import VosError
from vos.core.types import Frame, Progress, Size
from vos.io.dataset.splits import USUAL, split_named
from vos.io.images import image_size, open_image, read_image
from vos.io.labels.names import frame_number, listed, source_of
from vos.io.video import Video
from vos.pipeline.check.report import CheckReport, counted

_THUMBNAIL = 16


class Preview(NamedTuple):
    size: Size
    thumbnail: Frame


class FootageChecker:
    """Decodes each picture once, however many splits hold it."""

    def __init__(self, report: CheckReport, progress: Progress) -> None:
        self._report, self._progress = report, progress
        self._pictures: dict[Path, Preview | None] = {}

    def video(self, video: Video, wanted: Collection[int] = ()) -> dict[int, Preview]:
        """Decode all of it, and return the `wanted` frames."""
        rate = f"{video.fps:.4g} fps"
        steps = np.diff(video.times)
        if len(steps) and np.ptp(steps) > 0.2 * np.median(steps):
            rate += " on average (the rate varies)"
        size = f"{video.size[1]}×{video.size[0]}"
        self._report.contents.append(f"{video.path.name}: {counted(len(video), 'frame')} of {size} at {rate}")
        seen = {}
        with self._report.catching():
            for position, frame in enumerate(video):
                if position in wanted:
                    seen[position] = Preview(video.size, _thumbnail(Image.fromarray(frame)))
                self._progress(video.name, position + 1, len(video))
        return seen

    def folder(
        self, folder: Path, files: Sequence[Path], *, is_video: bool = False, is_split: bool = False
    ) -> dict[int, Preview]:
        """The pictures that can be read, by position. A video's frames must also be of one size, with no gaps."""
        seen = {}
        for position, file in enumerate(files):
            if picture := self.picture(file):
                seen[position] = picture
            self._progress(folder.name, position + 1, len(files))
        if twins := [name for name, uses in Counter(file.stem.lower() for file in files).items() if uses > 1]:
            remedy = "Rename one of each pair: labels and results go by the name alone."
            self._report.add_fault(VosError(f"holds two pictures named {listed(twins)}", remedy, path=folder))
        if is_video or are_frames(file.stem for file in files):
            self._one_size(folder, files, seen)
            # Splits are often drawn from a video's frames at random.
            if is_video or not (is_split or {split_named(folder.name), split_named(folder.parent.name)} & {*USUAL}):
                self._no_gaps(folder, files)
        return seen

    def picture(self, file: Path) -> Preview | None:
        if file not in self._pictures:
            self._pictures[file] = None
            with self._report.catching(), open_image(file) as image:
                # A JPEG decodes several times faster at a fraction of its size, and still shows if it is cut short.
                is_jpeg = image.draft("RGB", (8 * _THUMBNAIL, 8 * _THUMBNAIL)) is not None
                upright = (
                    ImageOps.exif_transpose(image).convert("RGB") if is_jpeg else Image.fromarray(read_image(file))
                )
                self._pictures[file] = Preview(image_size(file), _thumbnail(upright))
        return self._pictures[file]

    def _one_size(self, folder: Path, files: Sequence[Path], seen: dict[int, Preview]) -> None:
        for (height, width), _ in Counter(picture.size for picture in seen.values()).most_common(1):
            if odd := [files[position].name for position, picture in seen.items() if picture.size != (height, width)]:
                problem = f"has frames of {width}×{height}, but not {listed(odd)}"
                self._report.add_fault(VosError(problem, "Give every frame of a video one size.", path=folder))

    def _no_gaps(self, folder: Path, files: Sequence[Path]) -> None:
        numbers = [number for file in files if (number := frame_number(file.stem, folder.name)) is not None]
        if len(numbers) == len(files) > 2:
            steps = Counter(after - before for before, after in pairwise(numbers))
            step = min(steps, key=lambda step: (-steps[step], step))
            gaps = [f"{before} and {after}" for before, after in pairwise(numbers) if after - before > step]
            missing = f"{folder}: frames are missing between {listed(gaps)}. Copy or extract them again."
            if gaps:  # Frames that were taken out to be labelled need not be evenly spaced.
                (self._report.faults if step == 1 else self._report.warnings).append(missing)


def are_frames(names: Iterable[str]) -> bool:
    """Whether pictures are named as one video's frames are: `00005`, `frame_5`."""
    return all(source_of(name, "") == "" for name in names)


def _thumbnail(image: Image.Image) -> Frame:
    return np.asarray(image.resize((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BILINEAR))


def describe_sizes(sizes: Collection[Size]) -> str:
    return listed((f"{width}×{height}" for (height, width), _ in Counter(sizes).most_common()), 3)
