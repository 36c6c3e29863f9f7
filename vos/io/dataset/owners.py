"""Which video labels are for: the one whose name they carry, unless the rest of their path is another video's."""

import re
from collections.abc import Sequence
from pathlib import Path

from vos.io.labels import ImageLabels
from vos.io.labels.names import original, video_name


def video_hints(labels: ImageLabels) -> tuple[str, ...]:
    """The names that the labels' video may have, the likeliest first."""
    prefix = re.sub(r"(^|[-_])(frame[-_]?|(mp4|mov|avi)-)?\d+$", "", original(labels.name))
    own = [labels.name] * bool(prefix and not labels.image) + [prefix]
    title = [labels.source.stem] if labels.batch[1] == labels.source else []
    beside = [labels.image.parent.name] if labels.image else []
    above = [folder.name for folder in labels.source.parents[:3]]
    return tuple(map(original, [*reversed(labels.folders), *own, *title, *beside, *above]))


class Owners:
    """Chooses among `videos`, which are files or frame folders, for the labels under `root`."""

    def __init__(self, videos: Sequence[Path], root: Path) -> None:
        self._root, self._by_name = root, dict[str, list[Path]]()
        self._paths = {
            video: {*map(original, video.absolute().parts[:-1]), original(video_name(video))} for video in videos
        }
        self._of_files = {name for video in videos if video.is_file() for name in self._paths[video]}
        self._known: dict[object, list[Path]] = {}
        for video in videos:
            self._by_name.setdefault(original(video_name(video)), []).append(video)

    def named(self, labels: ImageLabels) -> list[Path]:
        """The videos that fit best: none, one, or several that cannot be told apart."""
        key = labels.batch, labels.folders, video_hints(labels)
        if key not in self._known:
            self._known[key] = self._best(labels, next(filter(None, map(self._by_name.get, key[2])), []))
        return self._known[key]

    def _best(self, labels: ImageLabels, videos: list[Path]) -> list[Path]:
        words = {*map(original, (*labels.source.parts, *labels.folders))} if videos else set()
        shared = {video: len(words & self._paths[video]) for video in videos if not self.rival(labels, video)}
        return [video for video in shared if shared[video] == max(shared.values())]

    def rival(self, labels: ImageLabels, video: Path) -> str | None:
        """A name on the labels' path that stands where the video has another: `day2` for `day1`, `row8` for `row7`."""
        folders = [folder for folder in labels.source.parents if self._root in folder.parents]
        theirs = {*map(original, (*labels.source.parts[:-1], *labels.folders)), *video_hints(labels)}
        ours = self._paths[video] - theirs
        for name in (*(folder.name for folder in folders), *labels.folders):
            is_alike = _pattern(original(name)) in map(_pattern, ours) and len(name) > 2
            if ours and original(name) not in self._paths[video] and (is_alike or original(name) in self._of_files):
                return name
        # labels/north beside labels/south, for videos/south
        twins = (
            f
            for f in folders
            for name in ours
            if (twin := f.with_name(name or "_")).is_dir() and twin not in video.absolute().parents
        )
        return next((folder.name for folder in twins if original(folder.name) not in self._paths[video]), None)


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "#", name)
