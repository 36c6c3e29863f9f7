"""The last pass of a job: the objects table, the summary and the overlay, all from the masks on disk."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2

from vos.core.types import Frame, Mask, Prediction, Progress, no_progress
from vos.io.background import read_ahead
from vos.io.overlay import draw_overlay
from vos.io.predictions import PredictionFolder
from vos.io.tables import write_csv
from vos.io.video import Video, write_video
from vos.vision.regions import Region, measure_regions

COLUMNS = ("frame", "name", "seconds", *Region._fields, "confidence")
OVERLAY_SIDE = 1920
"""Larger frames are scaled down to this long side in the overlay, which is only for looking at."""

_SUGGESTIONS = 3
_MIN_DOUBT = 0.25


class TableSummary(NamedTuple):
    objects: int
    review: list[int]
    """The positions of the frames most worth correcting, worst first."""


def write_table(
    path: Path, video: Video, masks: PredictionFolder, *, given: Collection[int] = (), progress: Progress = no_progress
) -> TableSummary:
    """Write a row for each object in each frame. `given` are the frames that the user has labelled already."""
    ids: set[int] = set()
    doubts = [0.0] * len(video)

    def rows() -> Iterator[tuple[object, ...]]:
        interior: set[int] = set()
        for prediction in masks:
            index, regions = prediction.index, measure_regions(prediction.mask)
            present = {region.id for region in regions}
            doubts[index] = _doubt(prediction, lost=len(interior - present))
            interior = {region.id for region in regions if not _at_border(region, video.size)}
            ids.update(present)
            yield from object_rows(
                replace(prediction, index=video.positions[index]), regions, video.frame_names[index], video.times[index]
            )
            progress(f"{video.name}: table", index + 1, len(video))

    write_csv(path, COLUMNS, rows())
    return TableSummary(len(ids), _most_doubtful(doubts, given))


def object_rows(
    prediction: Prediction, regions: list[Region], name: str, seconds: float | None
) -> Iterator[tuple[object, ...]]:
    """One frame's rows under `COLUMNS`."""
    when = prediction.index, name, seconds and round(seconds, 3)
    for region in regions:
        rounded = region._replace(x=round(region.x, 1), y=round(region.y, 1))
        yield *when, *rounded, prediction.confidence.get(region.id)


def _at_border(region: Region, size: tuple[int, int]) -> bool:
    gaps = region.left, region.top, size[1] - region.left - region.width, size[0] - region.top - region.height
    return min(gaps) <= 0.02 * max(size)


def _doubt(prediction: Prediction, lost: int) -> float:
    """A frame's uncertainty: 1 for each object `lost` away from the border, plus each object's (1 - confidence)²."""
    return lost + sum((1 - confidence) ** 2 for confidence in prediction.confidence.values())


def _most_doubtful(doubts: list[float], given: Collection[int]) -> list[int]:
    """The worst frames, spread out, since one correction mends its neighbours too."""
    gap = max(5, len(doubts) // 20)
    chosen: list[int] = []
    for index in sorted(range(len(doubts)), key=lambda index: -doubts[index]):
        if doubts[index] < _MIN_DOUBT or len(chosen) == _SUGGESTIONS:
            break
        if index not in given and all(abs(index - other) >= gap for other in chosen):
            chosen.append(index)
    return chosen


def write_overlay(
    path: Path,
    video: Video,
    masks: PredictionFolder,
    *,
    ids: bool = False,
    caption: Callable[[int], str] | None = None,
    on_frame: Callable[[int, Frame, Mask], None] | None = None,
    progress: Progress = no_progress,
) -> None:
    """Write the video with its masks drawn on it. `caption` gives the text for a frame's position.

    `on_frame` is called with each position, full-size frame and mask, to save the caller another decode.
    """
    scale = OVERLAY_SIDE / max(video.size)
    size = max(1, round(video.size[1] * scale)), max(1, round(video.size[0] * scale))

    def draw(frame: Frame, prediction: Prediction) -> Frame:
        mask = prediction.mask
        if on_frame:
            on_frame(prediction.index, frame, mask)
        if scale < 1:
            frame, mask = cv2.resize(frame, size), cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return draw_overlay(frame, mask, ids=ids, caption=caption(prediction.index) if caption else "")

    def with_progress(pictures: Iterator[Frame]) -> Iterator[Frame]:
        for done, picture in enumerate(pictures, 1):
            yield picture
            progress(f"{video.name}: overlay", done, len(video))

    with closing(read_ahead(map(draw, video, masks))) as pictures:
        write_video(path, with_progress(pictures), fps=video.fps, times=video.times, aspect=video.pixel_aspect)
