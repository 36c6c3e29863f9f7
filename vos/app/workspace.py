"""The folder that the page was opened on, and what is kept open of it."""

import os
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

from vos.core.errors import VosError
from vos.core.types import Mask
from vos.io.masks import read_mask
from vos.io.output import STATE, SequenceOutput
from vos.io.video import Video
from vos.pipeline.catalog import Catalog, Footage, Result
from vos.pipeline.marking import Marking
from vos.pipeline.marks import MarkFolder
from vos.pipeline.outlining import Outline, Outliner
from vos.pipeline.review import Review
from vos.pipeline.summary import SUMMARY
from vos.pipeline.viewing import DoubtTrace, FrameCursor
from vos.vision.outline import Box


class NotFound(VosError):
    def __init__(self, what: str) -> None:
        super().__init__(f"that {what} is not in the folder", "Go back to the list of videos.")


@dataclass(eq=False)
class OpenVideo:
    video: Video
    marking: Marking
    stamp: int
    thumbnail: bytes = b""
    traces: dict[str, DoubtTrace] = field(default_factory=dict)


class Workspace:
    def __init__(self, root: Path, *, sam2: bool, compute: dict[str, Any]) -> None:
        self.catalog, self.outliner = Catalog(root), Outliner(sam2=sam2, **compute)
        self.compute = compute
        """The `device` and `precision` of every job."""
        self._open: dict[str, OpenVideo] = {}
        self._opening: dict[str, Lock] = {}
        self.cursor = lru_cache(2)(FrameCursor)
        self._frame = lru_cache(2)(lambda video, frame: self.cursor(video).frame(frame))
        self._review = lru_cache(2)(self._open_review)

    def rescan(self) -> Catalog:
        self.catalog = self.catalog.scanned()
        return self.catalog

    def explain(self, error: Exception) -> str:
        """A fault as a sentence, with paths as the user knows them."""
        text = str(error) if isinstance(error, VosError | OSError) else f"Something went wrong: {error!r}"
        text = text.replace(f"{self.catalog.root}{os.sep}", "")
        return text if getattr(error, "path", None) else text[:1].upper() + text[1:]

    def footage(self, key: str) -> Footage:
        if key not in self.catalog.footage and key not in self.rescan().footage:
            raise NotFound("video")
        return self.catalog.footage[key]

    def model(self, key: str) -> Path:
        if key not in self.catalog.models and key not in self.rescan().models:
            raise NotFound("model")
        return self.catalog.all_inside(self.catalog.models[key])

    def result(self, key: str, result: str) -> Result:
        for found in self.footage(key).results:
            if found.key == result:
                return found
        raise NotFound("result")

    def results_folder(self, result: str) -> tuple[Path, dict[str, Path]]:
        """A folder of results, and its videos by name."""
        pairs = [(one, found) for one in self.rescan().footage.values() for found in one.results if found.key == result]
        if not pairs:
            raise NotFound("result")
        return pairs[0][1].output.root, {one.name: one.path for one, _ in pairs}

    def open(self, key: str) -> OpenVideo:
        footage, catalog = self.footage(key), self.catalog
        if footage.fault:
            raise footage.fault.with_traceback(None)
        catalog.all_inside(footage.labels)
        with self._opening.setdefault(key, Lock()):
            stamp = catalog.inside(footage.path).stat().st_mtime_ns
            if key not in self._open or self._open[key].stamp != stamp:
                video = Video(catalog.all_inside(footage.path))
                followed = partial(self.mask, video, footage.followed)
                self._open[key] = OpenVideo(video, Marking(MarkFolder(video, footage.labels), followed), stamp)
            return self._open[key]

    def mask(self, video: Video, output: SequenceOutput, frame: int) -> Mask | None:
        """A result's mask, or None if the frame has none yet."""
        path = self.catalog.inside(output.frame(video.frame_names[frame]))
        try:
            return read_mask(path, size=video.size)
        except VosError:
            if path.exists():
                raise
            return None

    def outline(self, key: str, frame: int, view: Box | None) -> Outline:
        """An outliner prepared for the part of the frame that is on screen."""
        opened = self.open(key)
        height, width = opened.video.size
        left, top, right, bottom = view or (0, 0, width, height)
        left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        region = left, top, min(max(right, left + 1), width), min(max(bottom, top + 1), height)
        return self.outliner.prepare((key, opened.stamp, frame), self._frame(opened.video, frame), region)

    def review(self, key: str, result: str) -> Review:
        output = self.result(key, result).output
        review = self._review(output.root, output.name, self.footage(key).path)
        review.refresh()
        return review

    def check_results(self, root: Path, name: str) -> None:
        """Refuse a video's results if a link takes any of them out of the folder."""
        for path in [*self.catalog.inside(root).glob("*"), root / STATE / name]:
            if path.name in (name, SUMMARY) or path.name.startswith(f"{name}."):
                self.catalog.all_inside(path)

    def _open_review(self, root: Path, name: str, video: Path) -> Review:
        self.check_results(root, name)
        return Review(root, name, video=self.catalog.inside(video))
