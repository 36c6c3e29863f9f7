"""Applying edits, in order, to a video's tracks in memory. Each touches only its own fruit's rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from vos.core.types import Mask
from vos.io.masks import MAX_ID
from vos.report.anchors import find_fruit
from vos.report.edits import Anchor, Box, Edit
from vos.report.painting import Repaint, shape_region
from vos.report.tables import ROW, Indices, ObjectsTable, boxes_of
from vos.vision.regions import Region, measure_regions

_GAP_SECONDS = 1.0
"""An anchor also finds a fruit that was missed on its frame, if it was seen within this time."""


class TrackedVideo(Protocol):
    """What applying edits needs to know of the video."""

    digest: str

    def has_frame(self, frame: int) -> bool: ...

    def tracked_mask(self, frame: int) -> Mask | None:
        """The mask before any edit. None where the frame has no mask."""


@dataclass(frozen=True)
class Outcome:
    """What became of one edit."""

    edit: Edit
    status: Literal["applied", "needless", "lost"]
    """`needless` if the tracks already are as the edit wants them; `lost` if it no longer finds its fruit."""
    id: int | None
    """The fruit that was deleted, kept or made."""
    text: str


class Replay:
    """The objects table's rows after `edits`. Rows keep their positions: added ones follow, and gone ones have id 0."""

    def __init__(self, table: ObjectsTable, edits: Sequence[Edit], video: TrackedVideo) -> None:
        self.table, self._video = table, video
        self.rows = np.concatenate([table.rows, np.zeros(sum(edit.action == "add" for edit in edits), ROW)])
        self.tracks = dict(table.tracks)
        """Each fruit's rows, by rising frame."""
        self.changed: set[int] = set()
        """The fruit whose rows differ from the tracker's."""
        self.parents: dict[int, int] = {}
        """For each fruit that was split off, the tracked or added fruit that it came from."""
        self.added: dict[int, Edit] = {}
        """The `add` edits, by the row that each made."""
        self.classes: dict[int, str] = {}
        """The classes of the added fruit, by id."""
        self._added_on: dict[int, list[int]] = defaultdict(list)
        self._absorbed: dict[int, int] = {}  # Where merged fruit share a frame, one row stands for both.
        self._last_id = max(self.tracks, default=0)
        self.outcomes = [self._apply(edit) for edit in edits]

    def on_frame(self, frame: int) -> Indices:
        """The rows of the fruit on a frame."""
        rows = self._rows_on(frame)
        return rows[self.rows["id"][rows] > 0]

    def expected(self, frame: int) -> dict[int, Box]:
        """Each fruit's box on a frame, interpolated where the fruit was missed or the frame skipped."""
        window = max(_GAP_SECONDS * self.table.fps, self.table.step)
        near = np.r_[self.table.between(frame - window, frame + window), self._rows_on(frame)]
        boxes = {}
        for key in set(self.rows["id"][near].tolist()) - {0}:
            frames = self.rows["frame"][track := self.tracks[key]]
            if frames[0] - self.table.step < frame < frames[-1] + self.table.step:
                after = int(frames.searchsorted(frame))
                pair = [max(after - 1, 0), min(after, len(frames) - 1)]
                (start, end), (old, new) = frames[pair].tolist(), boxes_of(self.rows[track[pair]])
                boxes[key] = tuple((new + (old - new) * (end - frame) / (end - start) if end > start else new).tolist())
        return boxes

    def repaint(self, frame: int) -> Repaint:
        """How a frame's tracked mask must change."""
        rows = self._rows_on(frame).tolist()
        pairs = ((int(self.table.rows["id"][row]), self._id_of(row)) for row in rows if row not in self.added)
        shapes = tuple((self._id_of(row), self.added[row]) for row in rows if row in self.added)
        return Repaint(tuple(pair for pair in pairs if pair[0] != pair[1]), shapes)

    def repaints(self) -> dict[int, Repaint]:
        """The change to each frame that the edits touch."""
        tracked, ids = self.table.rows["id"], self.rows["id"][: len(self.table.rows)].copy()
        for row in self._absorbed.keys() - self.added.keys():
            ids[row] = self._id_of(row)
        moved = np.flatnonzero(ids != tracked)
        pairs = defaultdict(list)
        for frame, old, new in np.c_[self.table.frames[moved], tracked[moved], ids[moved]].tolist():
            pairs[frame].append((old, new))
        renamed = {frame: Repaint(tuple(renames), ()) for frame, renames in pairs.items()}
        return renamed | {frame: self.repaint(frame) for frame in self._added_on}

    def _rows_on(self, frame: int) -> Indices:
        return np.r_[self.table.between(frame, frame), np.array(self._added_on.get(frame, ()), np.intp)]

    def _id_of(self, row: int) -> int:
        while row in self._absorbed:
            row = self._absorbed[row]
        return int(self.rows["id"][row])

    def _find(self, anchor: Anchor) -> int | None:
        return find_fruit(anchor, self.expected(anchor.frame))

    def _apply(self, edit: Edit) -> Outcome:
        def lost(why: str) -> Outcome:
            return Outcome(edit, "lost", None, f"Cannot {edit.action} the fruit at {edit.fruit}: {why}.")

        if edit.video and self._video.digest and not self._video.digest.startswith(edit.video):
            return lost("the edit was made on another video of this name")
        if edit.action in ("add", "split") and self._last_id == MAX_ID:
            return lost("no id is left")
        key = self._find(edit.fruit)
        if edit.action == "add":
            if key is not None:
                return Outcome(edit, "needless", key, f"The fruit at {edit.fruit} is already counted, as {key}.")
            if not self._video.has_frame(edit.fruit.frame) or (key := self._add(edit)) is None:
                return lost("that is outside the video as it was counted")
            return Outcome(edit, "applied", key, f"Added fruit {key} at {edit.fruit}.")
        if key is None:
            return lost("no fruit is counted there")
        if edit.other is None:
            self._assign(key, self.tracks[key][:0], gone=self.tracks[key])
            return Outcome(edit, "applied", key, f"Deleted fruit {key}, at {edit.fruit}.")
        if (other := self._find(edit.other)) is None:
            return lost(f"no fruit is counted at {edit.other}")
        if edit.frame is None:
            if other == key:
                return Outcome(edit, "needless", key, f"The fruit at {edit.fruit} and {edit.other} are already one.")
            self._merge(key, other)
            return Outcome(edit, "applied", key, f"Merged fruit {other} into fruit {key}.")
        if other != key:
            return Outcome(edit, "needless", other, f"The fruit at {edit.fruit} and {edit.other} are already two.")
        if (new := self._split(key, edit.frame)) is None:
            return lost(f"it is not seen on both sides of frame {edit.frame}")
        return Outcome(edit, "applied", new, f"Split fruit {key}: from frame {edit.frame} it is fruit {new}.")

    def _assign(self, key: int, rows: Indices, gone: Indices | None = None) -> None:
        """Make `rows` the whole track of fruit `key`, which ends if there are none."""
        if gone is not None:
            self.rows["id"][gone] = 0
        self.rows["id"][rows] = key
        self.tracks[key] = rows[np.argsort(self.rows["frame"][rows])]
        self.changed.add(key)
        self._last_id = max(self._last_id, key)
        if not len(rows):
            del self.tracks[key]

    def _merge(self, key: int, other: int) -> None:
        kept, joining = self.tracks[key], self.tracks[other]
        _, first, second = np.intersect1d(self.rows["frame"][kept], self.rows["frame"][joining], return_indices=True)
        a, b = self.rows[kept[first]], self.rows[joining[second]]
        for name in ("x", "y", "confidence"):
            a[name] = (a[name] * a["area"] + b[name] * b["area"]) / (a["area"] + b["area"])
        for start, length in (("left", "width"), ("top", "height")):
            end = np.maximum(a[start] + a[length], b[start] + b[length])
            a[start] = np.minimum(a[start], b[start])
            a[length] = end - a[start]
        a["area"] = np.minimum(a["area"] + b["area"], a["width"] * a["height"])  # Boxes without masks may overlap.
        self.rows[kept[first]] = a
        self._absorbed.update(zip(joining[second].tolist(), kept[first].tolist(), strict=True))
        self._assign(other, joining[:0], gone=joining)
        self._assign(key, np.r_[kept, np.delete(joining, second)])

    def _split(self, key: int, frame: int) -> int | None:
        track, new = self.tracks[key], self._last_id + 1
        cut = self.rows["frame"][track].searchsorted(frame)
        if not 0 < cut < len(track):
            return None
        self._assign(key, track[:cut])
        self._assign(new, track[cut:])
        self.parents[new] = self.parents.get(key, key)
        return new

    def _add(self, edit: Edit) -> int | None:
        frame, key, row = edit.fruit.frame, self._last_id + 1, len(self.table.rows) + len(self.added)
        if (mask := self._video.tracked_mask(frame)) is None:
            regions = {key: shape_region(key, edit)}
        else:
            so_far = self.repaint(frame)
            painted = Repaint(so_far.renames, (*so_far.shapes, (key, edit))).apply(mask)
            regions = {region.id: region for region in measure_regions(painted)}
            if key not in regions:
                return None
            for covered in self.on_frame(frame).tolist():
                self._shrink(covered, regions.get(int(self.rows["id"][covered])))
        self.rows[row] = (frame, key, np.nan, *regions[key][1:], 1.0)
        self.added[row], self.classes[key] = edit, edit.class_name or ""
        self._added_on[frame].append(row)
        self._assign(key, np.array([row]))
        return key

    def _shrink(self, row: int, left: Region | None) -> None:
        """Leave a fruit only the pixels that an added one did not take."""
        frame, key, seconds, area, *_, confidence = self.rows[row].tolist()
        if left is None:
            self._assign(key, self.tracks[key][self.tracks[key] != row], gone=np.array([row]))
        elif left.area != area:
            self.rows[row] = (frame, key, seconds, *left[1:], confidence)
            self.changed.add(key)
