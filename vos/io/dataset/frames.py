"""Matches labels to the frames of a video."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.digest import digest_files
from vos.io.labels import ImageLabels, read_labels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.names import fold, frame_number, listed, subfolder
from vos.io.labels.read import OnFault, stop
from vos.io.output import recipe_of

if TYPE_CHECKING:
    from vos.io.video import Video


def labels_for(video: "Video", path: PathArg, *, classes: Collection[str] | None = None) -> Mapping[int, ImageLabels]:
    """The labels in a file or folder, by frame position. A lone picture that names no frame is the first frame.

    Where they cover several videos, those in a folder or file of this video's name are taken.
    """
    path = Path(path)
    if path.is_dir():
        path = own if (own := subfolder(path, video.name)).is_dir() else path
    found = read_labels(path, classes=classes)
    if own_labels := [labels for labels in found if fold(video.name) in video_hints(labels)]:
        found = own_labels
    else:
        _refuse_other_videos(found, video)
    first = found[0]
    is_unnumbered = first.frame is None and frame_number(first.name, video.name) is None
    if len(found) == 1 and is_unnumbered and positions(found, video.frame_names, video.name) == [None]:
        placed = {0: first}
    else:
        placed = place_labels(found, video.frame_names, video.name)
    # Fractions need a size, and a video file has no picture to take it from.
    return {
        position: replace(labels, size=video.size) if isinstance(labels, DrawnLabels) and labels.relative else labels
        for position, labels in placed.items()
    }


def _refuse_other_videos(found: Sequence[ImageLabels], video: "Video") -> None:
    """Every video has a frame 00000, but `vos frames` has noted which one it took these from."""
    for folder in dict.fromkeys((labels.image or labels.source).parent for labels in found):
        recipe = recipe_of(folder)
        if recipe.get("command") == "frames" and recipe["video"] != digest_files(video.files):
            remedy = f"Give the labels of '{video.name}'. If it is a copy of that video, give it the same name."
            raise VosError(f"holds frames and labels of another video, '{folder.name}'", remedy, path=folder)


def video_hints(labels: ImageLabels) -> list[str]:
    """The names that the labels' video may have, the likeliest first."""
    prefix = re.sub(r"[-_ ](frame[-_ ]?)?\d+$", "", fold(labels.name))
    beside = [labels.image.parent.name] if labels.image else []
    above = [folder.name for folder in labels.source.parents[:3]]
    names = [*reversed(labels.folders), labels.name, prefix, labels.source.stem, *beside, *above]
    return [fold(name) for name in names if not (name in (labels.name, prefix) and name.isdecimal())]


def place_labels(
    found: Sequence[ImageLabels], frame_names: Sequence[str], video: str, on_fault: OnFault = stop
) -> dict[int, ImageLabels]:
    placed: dict[int, ImageLabels] = {}
    strays = []
    for labels, position in zip(found, positions(found, frame_names, video), strict=True):
        if position is None:
            strays.append(labels)
        elif (other := placed.setdefault(position, labels)) is not labels:
            problem = f"labels '{frame_names[position]}' of '{video}', and so does {other.source}"
            on_fault(VosError(problem, "Keep one of the two.", path=labels.source))
    if strays:
        problem = f"'{video}' has no frame named {listed(labels.name for labels in strays)}"
        remedy = f"Add what is missing, or name labels after its frames, {frame_names[0]} to {frame_names[-1]}."
        on_fault(VosError(problem, remedy, path=strays[0].source))
    return dict(sorted(placed.items()))


def positions(found: Sequence[ImageLabels], frame_names: Sequence[str], video: str) -> list[int | None]:
    """Each label's frame: the one that it states, or the one of the same name, or of the same number."""
    if found and found[0].format == "COCO results" and all(labels.name.isdecimal() for labels in found):
        numbers = [int(labels.name) for labels in found]
        if max(numbers) == len(frame_names) and min(numbers) > 0:
            return [number - 1 for number in numbers]
    exact = {name: position for position, name in enumerate(frame_names)}
    if all(labels.frame is None and labels.name in exact for labels in found):
        return [exact[labels.name] for labels in found]
    loose = {fold(video): 0} | {fold(name): position for name, position in exact.items()}
    numbered = {frame_number(name, video): position for name, position in exact.items()}
    numbered.pop(None, None)

    def position_of(labels: ImageLabels) -> int | None:
        if labels.frame is not None:
            return labels.frame if 0 <= labels.frame < len(frame_names) else None
        by_number = numbered.get(frame_number(labels.name, video))
        return exact.get(labels.name, loose.get(fold(labels.name), by_number))

    return [position_of(labels) for labels in found]
