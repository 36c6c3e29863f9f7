"""What finds the fruit for `vos run` in place of a given frame model: another detector's files, or a few clicks."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.core.settings.fuse import RunSettings
from vos.core.types import Detections, Progress
from vos.eval.objects import require_classes
from vos.io.detections import find_detections, mot_detections, read_detections
from vos.io.paths import require_input
from vos.io.video import Video
from vos.pipeline.examples import learn_from_examples
from vos.pipeline.excerpt import place_prompts
from vos.pipeline.sources import Source
from vos.segment.marks import Mark


def learn_from_prompts(
    source: Source, out: Path, settings: RunSettings, *, overwrite: bool, progress: Progress
) -> Path:
    """Train a frame model on the video from the settings' clicks and boxes, unless that is done. Returns its folder."""
    video, run = source.open()[0], out / f"{source.name}.model"
    marks = [Mark(place, frame) for frame, place in place_prompts(settings, settings.select(video)).prompts()]
    shared: dict[str, Any] = settings.model_dump(include={"device", "precision"}) | {"outliner": settings.prompt_model}
    learn_from_examples(video.path, run, examples=marks, overwrite=overwrite, progress=progress, **shared)
    return run


@dataclass
class DetectionFiles:
    """The file or folder given as --detections. The latest video's detections are cached."""

    path: Path
    videos: int
    """How many videos there are. Several need a folder, with an entry named after each."""
    classes: Collection[str] | None
    """The classes to count. Each video's detections must have at least one of them."""
    _latest: dict[str, Mapping[int, Detections]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_input(self.path)
        if self.videos > 1 and not self.path.is_dir():
            remedy = "Give a folder with a file or folder named after each video."
            raise VosError(f"is one file, and there are {self.videos} videos", remedy, path=self.path)

    def files(self, name: str) -> list[Path]:
        place = self._path_of(name)
        return sorted(path for path in place.rglob("[!.]*") if path.is_file()) if place.is_dir() else [place]

    def read(self, name: str, video: Video) -> Mapping[int, Detections]:
        """The detections of the video `name`, by frame position in the whole `video`."""
        if name not in self._latest:
            found = read_detections(place := self._path_of(name), video)
            if self.classes and found:
                if not any(known := {kind for each in found.values() for kind in each.classes}):
                    raise VosError("has no class names", "Leave out --classes.", path=place)
                require_classes(self.classes, known, place)
            self._latest = {name: found}
        return self._latest[name]

    def _path_of(self, name: str) -> Path:
        if self.videos > 1:
            return find_detections(self.path, name)
        if self.path.is_dir():
            with suppress(VosError):
                return find_detections(self.path, name)
        return mot_detections(self.path)
