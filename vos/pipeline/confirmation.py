"""The second pass of `vos run`: the confirmed tracks get their final ids, masks and tables."""

import math
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import Prediction
from vos.io.background import write_behind
from vos.io.masks import MAX_ID
from vos.io.tables import write_csv
from vos.pipeline import finishing
from vos.pipeline.job import Work
from vos.pipeline.raw_tracks import RawTracks
from vos.track.track import Track
from vos.track.tracker import BoxTracker
from vos.track.tracks import Tracks
from vos.vision.regions import measure_regions

COLUMNS = "id", "first_frame", "last_frame", "visible_frames", "counted_at_frame", "mean_area", "mean_confidence"


@dataclass
class _Totals:
    first: int
    last: int = 0
    frames: int = 0
    area: float = 0
    score: float = 0


def write_counted(
    work: Work, raw: RawTracks, tracker: BoxTracker, table: Path, *, order: range, kept: Collection[int], masks: bool
) -> None:
    """Write the masks that are missing, the objects table and the tracks `table`. `order` maps steps to frames.

    The ids in `kept` stay, and the others are numbered on from them without gaps.
    """
    video, new_ids = work.video, count(max(kept, default=0) + 1)
    tracks = sorted(tracker.counted(), key=lambda track: track.id)
    counted = {track.id if track.id in kept else next(new_ids): track for track in tracks}
    if masks and max(counted, default=0) > MAX_ID:
        remedy = "Count it in parts, with --start and --end, or add --boxes-only."
        raise VosError(f"shows more than the {MAX_ID:,} fruit that masks can hold", remedy, path=video.path)
    ids = {track.id: key for key, track in counted.items()}
    ids |= {key: ids[now] for key in tracker.scene.merged if (now := tracker.scene.resolve(key)) in ids}
    classes = {key: track.class_name for key, track in counted.items()}
    extra = ["class"] * any(classes.values())
    totals: dict[int, _Totals] = {}

    def rows() -> Iterator[tuple[object, ...]]:
        missing = work.masks.missing() if masks else ()
        with write_behind() as writer:
            for index, frame in enumerate(video.positions):
                found = raw.read(index, classes, ids)
                objects = _measure(found, drawn=masks)
                for key, (area, *place, score) in objects.items():
                    total = totals.setdefault(key, _Totals(frame))
                    total.last, total.frames = frame, total.frames + 1
                    total.area, total.score = total.area + area, total.score + score
                    when = frame, video.frame_names[index], round(video.times[index], 3)
                    yield *when, key, area, *place, score, *[classes[key]] * len(extra)
                if index in missing:
                    scores = {key: cells[-1] for key, cells in objects.items()}
                    writer.submit(work.masks.save, Prediction(found.mask, scores, index=index))
                work.progress(f"{video.name}: masks and tables", index + 1, len(video))

    def row(key: int, track: Track, total: _Totals) -> tuple[object, ...]:
        at = total.last if track.counted_at is None else video.positions[order[track.counted_at]]
        means = round(total.area / total.frames), round(total.score / total.frames, 3)
        position = round(track.position, 3)
        return key, total.first, total.last, total.frames, at, *means, *[track.class_name] * len(extra), position

    with closing(rows()) as lines:  # type: ignore[type-var]
        write_csv(work.output.table, [*finishing.COLUMNS, *extra], lines)
    write_csv(table, [*COLUMNS, *extra, "row_position"], (row(k, counted[k], totals[k]) for k in sorted(totals)))


def _measure(tracks: Tracks, *, drawn: bool) -> dict[int, tuple[float, ...]]:
    """By id: area, centroid, box and score. A box with no mask is kept as given, and has its ellipse's area."""
    is_outlined = any(tracks.outlines)
    regions = {region.id: region for region in measure_regions(tracks.mask)} if drawn or is_outlined else {}
    objects: dict[int, tuple[float, ...]] = {}
    for number in tracks.ids.argsort(kind="stable").tolist():
        key, (left, top, right, bottom) = int(tracks.ids[number]), tracks.boxes[number].tolist()
        region, score = regions.get(key), round(float(tracks.scores[number]), 3)
        if tracks.outlines[number] is None:
            area = region.area if region else round(math.pi / 4 * (right - left) * (bottom - top))
            place = (left + right - 1) / 2, (top + bottom - 1) / 2, left, top, right - left, bottom - top
            rounded = (round(cell, 2) for cell in place)
            objects[key] = area, *(int(cell) if cell % 1 == 0 else cell for cell in rounded), score
        elif region:
            objects[key] = region.area, round(region.x, 1), round(region.y, 1), *region[4:], score
    return objects
