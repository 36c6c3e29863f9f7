"""What SOURCE and --mask stand for: videos, each with its labels."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from vos.core.errors import VosError
from vos.core.text import printable
from vos.core.types import PathArg
from vos.io.dataset import Clip, Dataset, labels_for
from vos.io.dataset.davis import is_davis
from vos.io.dataset.loose import LooseLayout, UnmatchedLabels, unique_names
from vos.io.images import IMAGE_SUFFIXES, list_entries, list_files
from vos.io.labels import ImageLabels
from vos.io.labels.names import fold, listed, original, without_mask_word
from vos.io.labels.read import stop
from vos.io.labels.tree import scan, sort_images
from vos.io.output import recipe_of
from vos.io.paths import require_input
from vos.io.video import Video, find_videos, is_frame_folder, video_name

Opened = tuple[Video, Mapping[int, ImageLabels]]


@dataclass(frozen=True)
class Source:
    """One sequence. Its frames are not read until `open`, so a fault in it stops no other."""

    name: str
    open: Callable[[], Opened]
    """The video, and its labels by frame position."""
    has_ground_truth: bool = False
    """Whether its labels are a data set's: a tracker is given only the first, and the rest are for scoring."""


def find_sources(
    source: PathArg,
    *,
    mask: PathArg | None = None,
    split: str | None = None,
    classes: Collection[str] | None = None,
    no_mask: bool = False,
) -> list[Source]:
    """Every sequence of a video, a folder or a data set. Without `mask`, each has the labels that lie there for it.

    With `no_mask`, labels are read only as far as they say what is in `split`.
    """
    path, labels = Path(source).expanduser(), None if mask is None else Path(mask).expanduser()
    for given in filter(None, (path, labels)):
        require_input(given)
    if split is None and path.is_dir():
        _warn_of_presumed_frames(path)
    if split is None and not (path.is_dir() and labels is None and (is_davis(path) or not no_mask)):
        return find_footage(path, labels, classes)
    faults: list[VosError] = []
    clips = Dataset(path, split, classes=classes).sequences if is_davis(path) else _clips(path, split, classes, faults)
    if not clips or (split is None and not faults and not is_davis(path) and not any(c.find_labels() for c in clips)):
        if split is not None:
            raise faults[0] if faults else VosError(f"holds nothing in split '{split}'", "Choose another.", path=path)
        return find_footage(path)
    sources = []
    for clip in clips:
        fault = None if no_mask or labels else next((fault for fault in faults if _is_about(fault, clip)), None)
        has_ground_truth = labels is None and (is_davis(path) or bool(fault or clip.find_labels()))
        sources.append(Source(clip.name, partial(_open_clip, clip, labels, classes, fault), has_ground_truth))
    for fault in faults:
        if not any(_is_about(fault, clip) for clip in clips):
            _warn(f"Passed over {fault}")
    return sources


def _warn_of_presumed_frames(folder: Path) -> None:
    """Warn of folders that are taken for a video's frames by their name alone, as `vos frames` did not write them."""
    tree = scan(folder)
    names = {fold(video.stem) for video in tree.videos}
    if others := [str(path) for path in tree.pictures if fold(path.name) in names and not recipe_of(path)]:
        _warn(f"Not run by themselves, being named after a video here: the pictures in {listed(others)}.")


def _clips(path: Path, split: str | None, classes: Collection[str] | None, faults: list[VosError]) -> list[Clip]:
    """The clips of a folder. Unreadable label files go into `faults`; misplaced labels raise when a clip is opened."""
    clips = LooseLayout(path).clips(split, classes, faults.append, every_split=True)
    return [replace(clip, on_fault=stop) for clip in clips]


def _is_about(fault: VosError, clip: Clip) -> bool:
    """Whether a label file that could not be read was meant for this sequence, to go by its name."""
    file = Path(fault.path or "")
    names = {without_mask_word(original(file.stem)), original(file.parent.name)}
    return not isinstance(fault, UnmatchedLabels) and bool(
        names & {original(video_name(clip.source)), *(original(frame.stem) for frame in clip.frame_files)}
    )


def find_footage(path: Path, labels: Path | None = None, classes: Collection[str] | None = None) -> list[Source]:
    """The sequences of a video or a folder of videos, whatever other labels lie there."""
    if not path.is_dir() or is_frame_folder(path):
        inner = [folder.name for folder in find_videos(path)[1:] if not _within(folder, labels)]
        if inner:
            _warn(f"{path} is a folder of frames, so its subfolders are passed over: {listed(inner)}.")
        return [Source(video_name(path), partial(_open, path, labels, classes))]
    videos = [video for video in find_videos(path) if not _within(video, labels, path)]
    if not videos:
        raise VosError("holds no videos or frames", "Give a video file, or a folder of videos or images.", path=path)
    shared = len(videos) > 1
    if shared and labels is not None and labels.suffix.lower() in IMAGE_SUFFIXES:
        remedy = "Give --mask a folder with a mask, or a folder of masks, named after each video."
        raise VosError(f"holds {len(videos)} videos, but --mask is one file", remedy, path=path)
    return [
        Source(name, partial(_open, video, labels, classes, shared)) for video, name in unique_names(videos).items()
    ]


def _within(folder: Path, labels: Path | None, source: Path | None = None) -> bool:
    """Whether these pictures came with the labels, as in an export."""
    if labels is None or not folder.is_dir() or (source and source.resolve().is_relative_to(labels.resolve())):
        return False
    return folder.resolve().is_relative_to(labels.resolve())


def _open(path: Path, labels: Path | None, classes: Collection[str] | None, shared: bool = False) -> Opened:
    video = Video(path, files=_frames_among(labels, path) if path.is_dir() else None)
    return video, labels_for(video, labels, classes=classes, shared=shared) if labels else {}


def _frames_among(labels: Path | None, folder: Path) -> list[Path]:
    """The frames in a folder, without the masks that are often saved beside them."""
    files = sort_images(folder, list_entries(folder))[0] or list_files(folder, IMAGE_SUFFIXES)
    return [file for file in files if not labels or file.name != labels.name or not file.samefile(labels)]


def _open_clip(clip: Clip, labels: Path | None, classes: Collection[str] | None, fault: VosError | None) -> Opened:
    if fault:
        raise fault
    return clip.video, labels_for(clip.video, labels, classes=classes, shared=True) if labels else clip.labels


def _warn(message: str) -> None:
    logging.getLogger("vos").warning("%s", printable(message))
