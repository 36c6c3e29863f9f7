"""Which video labels are for: the one whose name they carry, unless the rest of their path is another video's."""

import re
from collections.abc import Sequence
from pathlib import Path

from vos.io.labels import ImageLabels
from vos.io.labels.names import original, video_name


def video_hints(labels: ImageLabels) -> tuple[str, ...]:
    """The names that the labels' video may have, the likeliest first."""
    prefix = re.sub(r"(^|[-_])(frame[-_]?|(mp4|mov|avi)-)?\d+$", "", original(labels.name))
    own = [labels.name, prefix] if prefix else []
    title = [labels.source.stem] if labels.export[1] == labels.source else []
    beside = [labels.image.parent.name] if labels.image else []
    above = [folder.name for folder in labels.source.parents[:3]]
    return tuple(map(original, [*reversed(labels.folders), *own, *title, *beside, *above]))


class VideoMatcher:
    """Chooses among `videos`, which are files or frame folders, for the labels under `root`."""

    def __init__(self, videos: Sequence[Path], root: Path) -> None:
        self._root, self._by_name = root, dict[str, list[Path]]()
        self._paths = {
            video: {*map(original, video.absolute().parts[1:-1]), original(video_name(video))} for video in videos
        }
        self._of_files = {name for video in videos if video.is_file() for name in self._paths[video]}
        self._known: dict[object, list[Path]] = {}
        for video in videos:
            self._by_name.setdefault(original(video_name(video)), []).append(video)

    def named(self, labels: ImageLabels) -> list[Path]:
        """The videos that fit best: none, one, or several that cannot be told apart."""
        name = next((hint for hint in video_hints(labels) if hint in self._by_name), "")
        if (key := (labels.export, labels.folders, name)) not in self._known:
            words = {*map(original, (*labels.source.parts, *labels.folders))}
            videos = [video for video in self._by_name.get(name, ()) if not self.conflict(labels, video)]
            shared = [len(words & self._paths[video]) for video in videos]
            self._known[key] = [video for video, count in zip(videos, shared, strict=True) if count == max(shared)]
        return self._known[key]

    def conflict(self, labels: ImageLabels, video: Path) -> str | None:
        """A name on the labels' path that stands where the video has another: `day2` for `day1`, `row8` for `row7`."""
        folders = [folder for folder in labels.source.parents if self._root in folder.parents]
        theirs = {*map(original, (*labels.source.parts[:-1], *labels.folders)), *video_hints(labels)}
        ours = self._paths[video] - theirs
        for name in (*(folder.name for folder in folders), *labels.folders):
            is_alike = _pattern(original(name)) in map(_pattern, ours) and len(name) > 2
            if ours and original(name) not in self._paths[video] and (is_alike or original(name) in self._of_files):
                return name
        for folder in folders:  # labels/north is not for videos/south if there is a labels/south.
            twins = {folder.parent / name for name in ours} - {*video.absolute().parents}
            if original(folder.name) not in self._paths[video] and any(map(Path.is_dir, twins)):
                return folder.name
        return None


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "#", name)
