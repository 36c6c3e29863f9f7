"""The job behind `vos review`: correct a count by hand, without tracking again."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.lock import exclusive
from vos.io.masks import read_mask
from vos.io.output import STATE, SequenceOutput
from vos.pipeline.measuring import Appearances
from vos.pipeline.review_files import CountedVideo, ReviewPaths, edits_digest, short_digest
from vos.report.anchors import best_view, make_anchor
from vos.report.doubts import Fruit, rank_fruit
from vos.report.edits import Anchor, Box, Edit, make_edit, read_edits, write_edits
from vos.report.replay import Outcome
from vos.report.revised import Revised
from vos.report.tables import Rows, boxes_of
from vos.vision.boxes import box_iou

_ALREADY_COUNTED = 0.7
"""A new fruit may overlap a counted one, as when one mask covers two, but not with this IoU."""


class EditConflict(VosError):
    """The results have changed since the editor last saw them. Nothing was written."""


def counted_videos(results: PathArg) -> list[str]:
    """The names of the videos that `vos run` has finished in this folder."""
    names = (entry.name for entry in Path(results, STATE).glob("[!.]*"))
    return natsorted(name for name in names if SequenceOutput(results, name).read_summary("run"))


class Review:
    """One counted video and its edits. When an edit returns, the masks, tables and count on disk have followed.

        review = Review("results", "row7")
        review.delete(review.fruit()[0].id)
        review.undo()

    Frames are positions in the video, and boxes are left, top, right and bottom in its pixels. Each edit takes the
    `revision` that its maker saw, by default this object's, and raises `EditConflict` if that is no longer current.
    `video` is where the footage is, if it has moved since it was counted. It may be shared between threads.
    """

    @takes_paths
    def __init__(self, results: PathArg, name: str, *, video: PathArg | None = None) -> None:
        self.name, self._output, self._video = name, SequenceOutput(results, name), video
        self._paths, self._guard = ReviewPaths(self._output), threading.RLock()
        self._stamp: object = None
        self.refresh()

    def refresh(self) -> None:
        """Take in other writers' edits or a rerun, and finish an edit that was cut short."""
        with self._guard:
            if self._stamp == self._look():
                return
            self._require_counted()
            with self._paths.lock:
                self._stamp, stamp = None, self._look()
                self.counted = CountedVideo(self._output, self._video)
                edits = read_edits(self._paths.edits)
                if self.counted.follows(edits):
                    self._show(self.counted.revise(edits), stamp)
                else:
                    self._write(self.counted.revise(edits), stamp, save=False)

    @property
    def count(self) -> int:
        return len(self.revised.fruit)

    @property
    def classes(self) -> list[str]:
        return self.revised.classes

    @property
    def outcomes(self) -> list[Outcome]:
        """What became of each edit in the file, in order."""
        return self.revised.replay.outcomes

    def fruit(self) -> list[Fruit]:
        """Every counted fruit with its best view, the doubtful first."""
        with self._guard:
            self._ranked: list[Fruit] = self._ranked or rank_fruit(self.revised)
            return list(self._ranked)

    def boxes(self, frame: int) -> dict[int, Box]:
        """By id."""
        replay = self.revised.replay
        return _boxes_by("id", replay.rows[replay.on_frame(frame)])

    def track(self, id: int) -> dict[int, Box]:
        """One fruit's boxes, by frame."""
        return _boxes_by("frame", self._rows(id))

    def fruit_at(self, frame: int, x: float, y: float) -> int | None:
        """The fruit whose mask holds the pixel, or else the smallest whose box does."""
        around = {key: box for key, box in self.boxes(frame).items() if box[0] <= x < box[2] and box[1] <= y < box[3]}
        masked = len(around) > 1 and (path := self.counted.mask_path(frame)).exists()
        if masked and (key := int(read_mask(path)[int(y), int(x)])) in around:
            return key
        return min(around, key=lambda key: np.subtract(around[key][2:], around[key][:2]).prod(), default=None)

    def crop(self, id: int) -> bytes:
        """A square JPEG round a fruit's best view. Unless it is stored with the results, the video must be at hand."""
        with self._guard:
            self._rows(id)
            looks = Appearances(self.counted, self.revised, [id])
        if not (crop := looks.complete()[id].crop):
            raise looks.fault or VosError(f"fruit {id} is outside the picture", "Delete it.", path=self._output.folder)
        return crop

    def delete(self, id: int, *, revision: str | None = None) -> Outcome:
        """Remove a fruit from every frame."""
        with self._editing(revision):
            return self._append(action="delete", fruit=self._anchor(self._rows(id)))

    def merge(self, id: int, other: int, *, revision: str | None = None) -> Outcome:
        """Count two fruit as one, which keeps the id and class of the first."""
        with self._editing(revision):
            if id == other:
                raise VosError(f"fruit {id} cannot be merged with itself", "Name two different fruit.")
            return self._append(
                action="merge", fruit=self._anchor(self._rows(id)), other=self._anchor(self._rows(other))
            )

    def split(self, id: int, frame: int, *, revision: str | None = None) -> Outcome:
        """Count a fruit as a new one from `frame` on."""
        with self._editing(revision):
            frames = (rows := self._rows(id))["frame"]
            if not frames[0] < frame <= frames[-1]:
                problem = f"fruit {id} is seen from frame {frames[0]} to {frames[-1]}, so cannot be split at {frame}"
                raise VosError(problem, "Give the first frame on which it is another fruit.")
            before, after = self._anchor(rows[frames < frame]), self._anchor(rows[frames >= frame])
            return self._append(action="split", fruit=before, other=after, frame=frame)

    def add(
        self,
        frame: int,
        box: Sequence[float],
        *,
        outline: Sequence[Sequence[float]] | None = None,
        class_name: str | None = None,
        revision: str | None = None,
    ) -> Outcome:
        """Count a missed fruit. It is drawn on this frame only, as the ellipse in `box` or through `outline`'s x, y."""
        with self._editing(revision):
            place = make_edit({"action": "add", "fruit": {"frame": frame, "box": box}}).fruit
            present = self.revised.replay.expected(place.frame)
            fits = dict(zip(present, box_iou(place.box, np.reshape(list(present.values()), (-1, 4))), strict=True))
            if same := next((key for key, fit in fits.items() if fit >= _ALREADY_COUNTED), None):
                raise VosError(
                    f"the fruit at {place} is already counted, as {same}", "Add only fruit that were missed."
                )
            anchor = make_anchor(place.frame, place.box, None, present)
            return self._append(action="add", fruit=anchor, outline=outline, class_name=self._class(class_name))

    def apply(self, edit: Edit, *, revision: str | None = None) -> Outcome:
        """Make an edit that is already anchored, such as one that `undo` returned."""
        with self._editing(revision):
            return self._append(**dict(edit))

    def undo(self, number: int | None = None, *, revision: str | None = None) -> Edit:
        """Take back the last edit, or the one of this number, counted from 1."""
        with self._editing(revision):
            edits = [outcome.edit for outcome in self.outcomes]
            if not 1 <= (number := len(edits) if number is None else number) <= len(edits):
                problem = f"has no edit {number}" if edits else "has no edits"
                raise VosError(problem, "`vos review` lists the edits.", path=self._output.folder)
            undone = edits.pop(number - 1)
            self._write(self.counted.revise(edits), self._stamp)
            return undone

    @contextmanager
    def _editing(self, revision: str | None) -> Iterator[None]:
        with self._guard, self._paths.lock:
            seen = revision or self.revision
            self.refresh()
            if seen != self.revision:
                remedy = "Look at the fruit as they are now, and make the edit again."
                raise EditConflict("was changed by another edit or run", remedy, path=self._output.folder)
            yield

    def _append(self, **values: Any) -> Outcome:
        edits = [outcome.edit for outcome in self.outcomes]
        edits.append(make_edit({"video": self.counted.digest[:8] or None} | values))
        revised = self.counted.revise(edits)
        if (outcome := revised.replay.outcomes[-1]).status != "applied":
            raise VosError(outcome.text, "Nothing was changed.", path=self._output.folder)
        self._write(revised, self._stamp)
        return outcome

    def _write(self, revised: Revised, stamp: object, *, save: bool = True) -> None:
        """Saving the edits file is what makes an edit: all the rest can be redone from it."""
        with exclusive(self._output.record.with_name("lock"), self._output.folder):
            if stamp != self._look():
                raise EditConflict("has just been changed", "Try again.", path=self._output.folder)
            files, ledger = self.counted.files(pending := self.counted.pending(revised)), self._output.ledger()
            ledger.require_ours(files)
            self._stamp = None
            if save:
                write_edits(self._paths.edits, [outcome.edit for outcome in revised.replay.outcomes])
            with ledger.watching(files):
                self.counted.follow(revised, pending)
            self._show(revised, self._look())

    def _show(self, revised: Revised, stamp: object) -> None:
        self.revised, self._ranked, self._stamp = revised, [], stamp
        self.revision: str = short_digest([self.counted.run, edits_digest([each.edit for each in self.outcomes])])

    def _look(self) -> object:
        """Changes whenever a writer has been at this video."""
        paths = self._paths.edits, self._paths.state, self._output.record
        return [
            (s.st_ino, s.st_mtime_ns, s.st_size) if path.exists() and (s := path.stat()) else None for path in paths
        ]

    def _require_counted(self) -> None:
        if not self._output.read_summary("run"):
            done = ", ".join(counted_videos(self._output.root))
            remedy = f"Its counted videos are: {done}." if done else "Give the --out folder of a finished `vos run`."
            raise VosError(f"holds no finished count of {self.name!r}", remedy, path=self._output.root)

    def _rows(self, key: int) -> Rows:
        if key not in (revised := self.revised).replay.tracks:
            raise VosError(f"has no fruit {key}", "`vos review` lists the fruit.", path=self._output.folder)
        return revised.rows(key)

    def _anchor(self, rows: Rows) -> Anchor:
        frame, box = best_view(rows)
        return make_anchor(frame, box, int(rows["id"][0]), self.revised.replay.expected(frame))

    def _class(self, name: str | None) -> str | None:
        if name is None and len(self.classes) < 2:
            return next(iter(self.classes), None)
        if name not in self.classes:
            problem = "the new fruit needs a class" if name is None else f"there is no class {name!r}"
            remedy = f"Give one of: {', '.join(self.classes)}." if self.classes else "This count has no classes."
            raise VosError(problem, remedy, path=self._output.folder)
        return name


def apply_edits(output: SequenceOutput, video: PathArg | None = None) -> list[Outcome]:
    """For `vos run`, inside its claim and once the tables are written: make the results follow the user's edits."""
    if not (paths := ReviewPaths(output)).edits.exists() and not paths.state.exists():
        return []
    with paths.lock:
        counted, edits = CountedVideo(output, video), read_edits(paths.edits)
        revised = counted.revise(edits)
        if not counted.follows(edits):
            counted.follow(revised, counted.pending(revised))
        return revised.replay.outcomes


def withdraw_edits(output: SequenceOutput) -> None:
    """For `vos run`, inside its claim and before it writes: leave only what the tracker made. The edits file stays."""
    if (paths := ReviewPaths(output)).state.exists():
        with paths.lock:
            CountedVideo(output).withdraw()


def _boxes_by(column: str, rows: Rows) -> dict[int, Box]:
    return dict(zip(rows[column].tolist(), map(tuple, boxes_of(rows).tolist()), strict=True))
