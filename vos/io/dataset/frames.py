"""Matches labels to the frames of a video: by the frame that they state, by their picture, or else by their name."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.dataset.video_match import VideoMatcher
from vos.io.digest import digest_files
from vos.io.images import list_entries, list_files, read_image
from vos.io.labels import ImageLabels, coco, read_labels, yolo
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.names import fold, frame_number, is_frame_name, listed, original, video_name, without_mask_word
from vos.io.labels.read import OnFault, stop
from vos.io.labels.tree import TEXT_SUFFIXES
from vos.io.output import recipe_of
from vos.io.paths import VIDEO_SUFFIXES, absolute
from vos.vision.search import Match, find_frames

if TYPE_CHECKING:
    from vos.io.video import Video


def labels_for(
    video: "Video", path: PathArg, *, classes: Collection[str] | None = None, shared: bool = False
) -> Mapping[int, ImageLabels]:
    """One video's labels in a file or folder, by frame position. A lone picture that names no frame is the first.

    `shared` says that the file or folder is for several videos, so that labels must carry this one's name.
    """
    found = _read_own_labels(video, absolute(Path(path).expanduser()), classes, shared)
    for labels, match in match_pictures(found, video, anywhere=True).items():
        if match is None:
            problem = f"'{labels.name}' was drawn on a picture that is no frame of '{video.name}'"
            raise VosError(problem, "Give this video's labels, exported without crops or flips.", path=labels.image)
        found[found.index(labels)] = replace(labels, frame=match.position)
    is_numbered = frame_number(found[0].name, video.name) is not None or (
        is_frame_name(name := found[0].name) and name[-5:] != "00000"
    )
    if len(found) == 1 and found[0].frame is None and found[0].name not in video.frame_names and not is_numbered:
        found = [replace(found[0], frame=0)]
    # Fractions need a size, and a video file has no picture to take it from.
    return {
        position: replace(labels, size=video.size) if isinstance(labels, DrawnLabels) and labels.relative else labels
        for position, labels in place_labels(found, video.frame_names, video.name).items()
    }


def _read_own_labels(video: "Video", path: Path, classes: Collection[str] | None, shared: bool) -> list[ImageLabels]:
    name, entries = original(video.name), list_entries(path) if path.is_dir() else []
    named = [
        entry for entry in entries if without_mask_word(original(video_name(entry))) == name and _may_be_labels(entry)
    ]
    if len(named) == 1:  # Read only this video's, so that an error in another's does not stop it.
        path, shared = named[0], False
    found = read_labels(path, classes=classes)
    own = absolute(video.path)
    matcher = VideoMatcher([own, *(file for file in list_files(own.parent, VIDEO_SUFFIXES) if file != own)], path)
    if mine := [labels for labels in found if own in matcher.named(labels)]:
        return mine
    videos = {labels.folders for labels in found if labels.frame is not None}
    conflict = next(filter(None, (matcher.conflict(labels, own) for labels in found)), None) if path.is_dir() else None
    for folder in {(labels.image or labels.source).parent for labels in found}:
        if digest := _source_video_digest(folder):  # `vos frames` recorded the video, even if it has been renamed.
            conflict = folder.name if digest != digest_files(video.files) else None
    remedy = f"Put this video's in a file or folder named '{video.name}', and give that."
    if conflict:
        raise VosError(f"holds labels of another video, '{conflict}'", remedy, path=path)
    if shared or len(videos) > 1:
        raise VosError(f"holds no labels named after '{video.name}'", remedy, path=path)
    return found


def _may_be_labels(entry: Path) -> bool:
    if entry.is_dir():
        return not recipe_of(entry) and bool(list_files(entry, TEXT_SUFFIXES | {".png"}))
    return entry.suffix.lower() not in VIDEO_SUFFIXES and not fold(entry.name).endswith(".det.txt")


def _source_video_digest(folder: Path) -> str | None:
    return recipe.get("video") if (recipe := recipe_of(folder)).get("command") == "frames" else None


def match_pictures(found: Sequence[ImageLabels], video: "Video", *, anywhere: bool) -> dict[ImageLabels, Match | None]:
    """Find the frame that each labelled picture shows. Labels whose frame is already known are left out."""
    folders = {labels.image.parent for labels in found if labels.image and labels.frame is None}
    folders = {folder for folder in folders if video.path.is_file() or not folder.samefile(video.files[0].parent)}
    digest = digest_files(video.files) if any(map(_source_video_digest, folders)) else ""
    foreign = {folder for folder in folders if _source_video_digest(folder) != digest}
    pictures = {one: one.image for one in found if one.image and one.frame is None and one.image.parent in foreign}
    if not pictures:
        return {}
    guesses = _by_name(list(pictures), video.frame_names, video.name)
    matches = find_frames(
        map(read_image, pictures.values()), guesses, video.read, len(video), video.size, anywhere=anywhere
    )
    return dict(zip(pictures, matches, strict=True))


def place_labels(
    found: Sequence[ImageLabels], frame_names: Sequence[str], video: str, on_fault: OnFault = stop
) -> dict[int, ImageLabels]:
    placed: dict[int, ImageLabels] = {}
    strays = []
    for labels, named in zip(found, _by_name(found, frame_names, video), strict=True):
        position = named if labels.frame is None else labels.frame
        if position is None or not 0 <= position < len(frame_names):
            strays.append(labels)
        elif (other := placed.setdefault(position, labels)) is not labels:
            problem = f"labels '{frame_names[position]}' of '{video}', and so does {other.source}"
            on_fault(VosError(problem, "Keep one of the two.", path=labels.source))
    if strays:
        problem = f"'{video}' has no frame named {listed(labels.name for labels in strays)}"
        remedy = f"Export the pictures too, or name labels after its frames, {frame_names[0]} to {frame_names[-1]}."
        on_fault(VosError(problem, remedy, path=strays[0].source))
    return dict(sorted(placed.items()))


def _by_name(found: Sequence[ImageLabels], frame_names: Sequence[str], video: str) -> list[int | None]:
    """For each of the labels, the position of the frame with its name, or else with its number."""
    exact = {name: position for position, name in enumerate(frame_names)}
    if all(labels.name in exact or labels.frame is not None for labels in found):
        return [exact.get(labels.name) for labels in found]
    loose = {original(video): 0} | {original(name): position for name, position in exact.items()}
    numbered = {frame_number(name, video): at for name, at in exact.items()} | {None: None}
    numbers = [frame_number(labels.name, video) for labels in found]
    if _count_from_one(found, numbers, numbered.keys(), video):
        numbered = dict(enumerate(range(len(frame_names)), 1))
    names = (labels.name for labels in found)
    return [exact.get(name, loose.get(original(name), numbered.get(n))) for name, n in zip(names, numbers, strict=True)]


def _count_from_one(
    found: Sequence[ImageLabels], numbers: list[int | None], frames: Collection[int | None], video: str
) -> bool:
    """Whether the labels number frames from 1, as Ultralytics' `row7_1.txt` does and COCO's image ids may."""
    if 0 in numbers or None in numbers:
        return False
    if all(labels.format == coco.RESULTS_NAME for labels in found):
        if 0 in frames and set(numbers) <= set(frames):
            problem = "has neither the first frame nor the last, so its image ids could count from 0 or from 1"
            raise VosError(problem, "Give each a file_name such as 00000.jpg, or use MOT text.", path=found[0].source)
        return not set(numbers) <= set(frames)
    name = re.compile(rf"{re.escape(fold(video))}_[1-9]\d*")
    return all(one.format == yolo.NAME and not one.image and name.fullmatch(fold(one.name)) for one in found)
