"""What finds the fruit for `vos run` in place of a given frame model: another detector's files, or a few clicks."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.fuse import RunSettings
from vos.core.types import Detections, Progress
from vos.io.detections import find_detections, read_detections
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
    """The only classes to keep."""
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
            self._latest = {name: _OfClasses(found, self.classes, own) if self.classes else found}
        return self._latest[name]

    def _own(self, name: str) -> Path:
        if self.videos > 1:
            return find_detections(self.path, name)
        if self.path.is_dir():
            with suppress(VosError):
                return find_detections(self.path, name)
        return self.path / "det" / "det.txt" if (self.path / "det" / "det.txt").is_file() else self.path


class _OfClasses(Mapping[int, Detections]):
    def __init__(self, found: Mapping[int, Detections], classes: Collection[str], path: Path) -> None:
        self._found, self._classes = found, {name.casefold() for name in classes}
        present = {name.casefold() for each in found.values() for name in each.classes}
        if found and not present & self._classes:
            remedy = f"Give --classes some of: {', '.join(sorted(present))}." if present else "Leave out --classes."
            raise VosError(f"has no class {', '.join(classes)}", remedy, path=path)

    def __getitem__(self, position: int) -> Detections:
        found = self._found[position]
        kept = [number for number, name in enumerate(found.classes) if name.casefold() in self._classes]
        numbers = np.zeros(len(found) + 1, np.uint16)
        numbers[np.array(kept, int) + 1] = range(1, len(kept) + 1)
        mask = None if found.mask is None else numbers[found.mask]
        return Detections(found.boxes[kept], found.scores[kept], [found.classes[number] for number in kept], mask)

    def __iter__(self) -> Iterator[int]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)
