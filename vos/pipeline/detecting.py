"""What finds the fruit for `vos run` in place of a given frame model: another detector's files, or a few clicks."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.core.settings.fuse import RunSettings
from vos.core.types import Detections, PathArg, Progress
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
    path: Path
    videos: int
    """How many videos there are. Several need a folder, with an entry named after each."""
    classes: Collection[str] | None
    """Those to count, of which each video's detections must have one."""
    _latest: dict[str, Mapping[int, Detections]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_input(self.path)
        if self.videos > 1 and not self.path.is_dir():
            remedy = "Give a folder with a file or folder named after each video."
            raise VosError(f"is one file, and there are {self.videos} videos", remedy, path=self.path)

    def files(self, name: str) -> list[Path]:
        own = self._own(name)
        return sorted(path for path in own.rglob("[!.]*") if path.is_file()) if own.is_dir() else [own]

    def read(self, name: str, video: Video) -> Mapping[int, Detections]:
        """By position in the whole `video`."""
        if name not in self._latest:
            found = read_detections(own := self._own(name), video)
            if self.classes and found:
                require_classes(self.classes, {kind for each in found.values() for kind in each.classes}, own)
            self._latest = {name: found}
        return self._latest[name]

    def _own(self, name: str) -> Path:
        if self.videos > 1:
            return find_detections(self.path, name)
        if self.path.is_dir():
            with suppress(VosError):
                return find_detections(self.path, name)
        return mot_detections(self.path)


def has_any(wanted: Collection[str], present: Collection[str]) -> bool:
    return bool({name.casefold() for name in present} & {name.casefold() for name in wanted})


def require_classes(wanted: Collection[str], present: Collection[str], path: PathArg) -> None:
    """Refuse to count no class at all. `path` is that of the model or detections with the `present` ones."""
    if not has_any(wanted, present):
        remedy = f"Give --classes some of: {', '.join(sorted(present))}." if present else "Leave out --classes."
        raise VosError(f"has no class {', '.join(wanted)}", remedy, path=path)
