"""What SOURCE and --mask stand for: videos, each with its labels."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.dataset import Clip, Dataset, is_dataset, labels_for
from vos.io.images import IMAGE_SUFFIXES, list_entries, list_files
from vos.io.labels import ImageLabels
from vos.io.labels.names import fold, without_mask_word
from vos.io.labels.tree import sort_images
from vos.io.output import recipe_of
from vos.io.paths import VIDEO_SUFFIXES, require_input
from vos.io.video import Video, find_videos, is_frame_folder, video_name

Opened = tuple[Video, Mapping[int, ImageLabels]]


@dataclass(frozen=True)
class Source:
    """One sequence. Nothing of it is read until `open`, so a fault in it stops no other."""

    name: str
    open: Callable[[], Opened]
    """The video, and its labels by frame position."""
    answers: bool = False
    """Whether the labels are a data set's, where all but the first are answers and not to be looked at."""


def find_sources(
    source: PathArg,
    *,
    out: PathArg,
    mask: PathArg | None = None,
    split: str | None = None,
    classes: Collection[str] | None = None,
) -> list[Source]:
    """The sequences of a video, a folder of videos or a data set. Only a data set has labels without `mask`."""
    path, labels = Path(source), None if mask is None else Path(mask)
    for given in filter(None, (path, labels)):
        require_input(given)
    if split is not None or (labels is None and path.is_dir() and is_dataset(path)):
        clips = Dataset(path, split, classes=classes).sequences
        return [Source(clip.name, partial(_open_clip, clip, labels, classes), labels is None) for clip in clips]
    return find_footage(path, Path(out), labels, classes)


def find_footage(
    path: Path, out: Path, labels: Path | None = None, classes: Collection[str] | None = None
) -> list[Source]:
    """The sequences of a video or a folder of videos, whatever other labels lie there."""
    if not path.is_dir() or is_frame_folder(path):
        return [Source(video_name(path), partial(_open, path, labels, classes))]
    videos = _videos_under(path, out, labels)
    if labels is not None and not labels.is_dir() and len(videos) > 1:
        remedy = "Give --mask a folder with a mask, or a folder of masks, named after each video."
        raise VosError(f"holds {len(videos)} videos, but --mask is one file", remedy, path=path)
    named = labels is not None and labels.is_dir() and (len(videos) > 1 or bool(_named(labels, video_name(videos[0]))))
    return [Source(video_name(video), partial(_open, video, labels, classes, named=named)) for video in videos]


def _videos_under(folder: Path, out: Path, labels: Path | None) -> list[Path]:
    def is_masks(path: Path) -> bool:
        written = path.parent == out.resolve() and bool(recipe_of(path))
        given = labels is not None and path.is_relative_to(labels.resolve())
        return path.is_dir() and (written or given)

    videos = [path for path in find_videos(folder) if not is_masks(path.resolve())]
    if not videos:
        raise VosError("holds no videos or frames", "Give a video file, or a folder of videos or images.", path=folder)
    owners: dict[str, Path] = {}
    for video in videos:
        if (twin := owners.setdefault(fold(video_name(video)), video)) != video:
            raise VosError(f"has the same name as {twin}", "Rename one: results are named after videos.", path=video)
    return videos


def _named(folder: Path, name: str) -> list[Path]:
    stems = {entry: fold(video_name(entry)) for entry in list_entries(folder)}
    matching = [entry for entry, stem in stems.items() if fold(name) in (stem, without_mask_word(stem))]
    return [entry for entry in matching if entry.suffix.lower() not in VIDEO_SUFFIXES]


def _labels_named(folder: Path, name: str) -> Path:
    found = _named(folder, name)
    if len(found) != 1:
        problem = f"holds {len(found) or 'no'} masks or folders named '{name}'"
        raise VosError(problem, "Give each video one mask, or one folder of masks, of its name.", path=folder)
    return found[0]


def _open(path: Path, labels: Path | None, classes: Collection[str] | None, *, named: bool = False) -> Opened:
    video = Video(path, files=_frames_among(labels, path) if labels and path.is_dir() else None)
    if labels is None:
        return video, {}
    return video, labels_for(video, _labels_named(labels, video.name) if named else labels, classes=classes)


def _frames_among(labels: Path, folder: Path) -> list[Path]:
    """Masks are often saved beside their frames, and must not be taken for frames."""
    if labels.samefile(folder):
        return sort_images(folder, list_entries(folder))[0]
    return [
        file for file in list_files(folder, IMAGE_SUFFIXES) if file.name != labels.name or not file.samefile(labels)
    ]


def _open_clip(clip: Clip, labels: Path | None, classes: Collection[str] | None) -> Opened:
    if labels is None:
        return clip.video, clip.labels
    return clip.video, labels_for(clip.video, _labels_named(labels, clip.name), classes=classes)
