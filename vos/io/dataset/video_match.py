"""Matches labels to the video whose name they carry, unless the rest of their path points to another video."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from vos.io.labels import ImageLabels
from vos.io.labels.names import fold, original, video_name

_KIND_FOLDER = re.compile(
    r"(?<![a-z])(label|annot|mask|seg|ground|truth|export|task|job|project|output|result|detect|predict|video|clip|movie"
    r"|footage|record|camera|media|frame|image|jpeg|img|photo|pic|data|original|source|input|train|valid|test|cvat|coco"
    r"|yolo|roboflow|supervisely|(gt|det|ann|via|voc|mots?|raw|out|exp|runs?|tracks?|val|json|xml|txt|png|mp4)(?![a-z]))"
)
"""Folder names that say what kind of file they hold. Any other may say where or when a video was filmed."""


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
        """A name in the labels' path that contradicts the video's: `day2` for `day1`, `row8` for `row7`. Or None."""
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
        return None if labels.image else self._other_place(labels, video)  # A picture is compared with the frames.

    def _other_place(self, labels: ImageLabels, video: Path) -> str | None:
        """`north`, for `labels/north/row7` and `videos/south/row7.mp4`: each path has a place that the other lacks."""
        if self._root.parent not in video.parents:  # Paths that far apart differ for other reasons.
            return None
        name, above = original(video_name(video)), self._root.parents
        theirs = [path.name for path in reversed(labels.source.parents) if self._root in path.parents]
        theirs = list(takewhile(lambda folder: name not in original(folder), theirs))
        ours = [path.name for path in reversed(video.parents) if path != self._root and path not in above]
        if self._root in video.parents and not any(_KIND_FOLDER.search(fold(folder)) for folder in theirs + ours):
            theirs, ours = theirs[1:], ours[1:]  # The top folders then say the kind, in another language.
        shared = self._paths[video] & {*map(original, (*labels.source.parts, *labels.folders))}
        theirs, ours = (
            [folder for folder in side if original(folder) not in shared and not _KIND_FOLDER.search(fold(folder))]
            for side in (theirs, ours)
        )
        return theirs[-1] if theirs and ours else None


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "#", name)
