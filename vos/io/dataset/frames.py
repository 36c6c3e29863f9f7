"""Matches labels to the frames of a video."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.labels import ImageLabels, read_labels
from vos.io.labels.names import fold, frame_number, listed

if TYPE_CHECKING:
    from vos.io.video import Video


def labels_for(video: "Video", path: PathArg, *, classes: Collection[str] | None = None) -> Mapping[int, ImageLabels]:
    """The labels in a file or folder, by frame position. A lone picture that names no frame is the first."""
    found = read_labels(Path(path), classes=classes)
    if len(found) == 1 and found[0].name not in video.frame_names and frame_number(found[0].name, video.name) is None:
        return {0: found[0]}
    return place_labels(found, video.frame_names, video.name)


def place_labels(found: Sequence[ImageLabels], frame_names: Sequence[str], video: str) -> dict[int, ImageLabels]:
    placed: dict[int, ImageLabels] = {}
    strays = []
    for labels, position in zip(found, positions(found, frame_names, video), strict=True):
        if position is None:
            strays.append(labels)
        elif (other := placed.setdefault(position, labels)) is not labels:
            problem = f"labels frame '{frame_names[position]}' of '{video}', and so does {other.source}"
            raise VosError(problem, "Keep one of the two.", path=labels.source)
    if strays:
        problem = f"'{video}' has no frame named {listed(labels.name for labels in strays)}"
        remedy = f"Name labels after its frames, {frame_names[0]} to {frame_names[-1]}."
        raise VosError(problem, remedy, path=strays[0].source)
    return dict(sorted(placed.items()))


def positions(found: Sequence[ImageLabels], frame_names: Sequence[str], video: str) -> list[int | None]:
    """Each label's frame: the one that it states, or the one of the same name, or of the same number."""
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
