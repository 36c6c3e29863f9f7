"""The job behind `vos review`: correct a count by hand, without tracking again."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.atomic import clear_partials
from vos.io.lock import exclusive
from vos.io.masks import read_mask
from vos.io.output import SequenceOutput
from vos.pipeline.measuring import Appearances
from vos.pipeline.review_files import CountedVideo, ReviewPaths, edits_digest, short_digest
from vos.pipeline.summary import counted_videos
from vos.report.anchors import best_view, make_anchor
from vos.report.doubts import Fruit, rank_fruit
from vos.report.edits import Anchor, Box, Edit, make_edit, read_edits, write_edits
from vos.report.replay import Outcome
from vos.report.revised import Revised
from vos.report.tables import Rows, boxes_of
from vos.vision.boxes import box_iou

_DUPLICATE_IOU = 0.7
"""An added fruit is refused from this IoU with a counted one. Less is allowed, as one mask may cover two fruit."""


class EditConflict(VosError):
    """The results have changed since the editor last saw them. Nothing was written."""


class Review:
    """One counted video and its edits. Each edit updates the masks, tables and count on disk before it returns.

        review = Review("results", "row7")
        review.delete(review.fruit()[0].id)
        review.undo()

    Frames are positions in the video, and boxes are left, top, right and bottom in its pixels. An edit raises
    `EditConflict` if the results have changed since `revision`, by default the one that this object last read.
    `video` is where the footage is, if it has moved since it was counted. A `Review` may be shared between threads.
    """

    @takes_paths
    def __init__(self, results: PathArg, name: str, *, video: PathArg | None = None) -> None:
        self.name, self._output, self._video = name, SequenceOutput(results, name), video
        self._paths, self._thread_lock = ReviewPaths(self._output), threading.RLock()
        self._stamp: object = None
        self._in_transaction = False
        self.revised: Revised
        self.refresh()

    def refresh(self) -> None:
        """Reload after another writer's edit or a rerun, and finish an edit that was interrupted."""
        with self._thread_lock:
            if self._stamp == self._file_stamps():
                return
            self._require_counted()
            with self._paths.lock:
                self._stamp, stamp = None, self._file_stamps()
                self.counted = CountedVideo(self._output, self._video)
                edits = read_edits(self._paths.edits)
                if self.counted.is_up_to_date(edits):
                    self._set_current(self.counted.revise(edits), stamp)
                else:
                    self._write(self.counted.revise(edits), stamp, save=False)

    @property
    def count(self) -> int:
        """The number of fruit, after the edits."""
        return len(self.revised.fruit)

    @property
    def classes(self) -> list[str]:
        """The class names; empty if the detector has none."""
        return self.revised.classes

    @property
    def edits(self) -> list[Edit]:
        """The edits in the file, in order."""
        return [outcome.edit for outcome in self.outcomes]

    @property
    def outcomes(self) -> list[Outcome]:
        """What became of each edit in the file, in order."""
        return self.revised.replay.outcomes

    def fruit(self) -> list[Fruit]:
        """Every counted fruit with its best view, the doubtful first."""
        with self._thread_lock:
            self._ranked: list[Fruit] = self._ranked or rank_fruit(self.revised)
            return list(self._ranked)

    def boxes(self, frame: int) -> dict[int, Box]:
        """The boxes on a frame, by id."""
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
        with self._thread_lock:
            self._rows(id)
            appearances = Appearances(self.counted, self.revised, [id])
        if not (crop := appearances.complete()[id].crop):
            raise appearances.fault or VosError(
                f"fruit {id} is outside the picture", "Delete it.", path=self._output.folder
            )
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
            if same := next((key for key, fit in fits.items() if fit >= _DUPLICATE_IOU), None):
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
            edits = self.edits
            if not 1 <= (number := len(edits) if number is None else number) <= len(edits):
                problem = f"has no edit {number}" if edits else "has no edits"
                raise VosError(problem, "`vos review` lists the edits.", path=self._output.folder)
            undone = edits.pop(number - 1)
            self._commit(self.counted.revise(edits))
            return undone

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write the edits of a `with` block together when it ends, or none of them if it raises."""
        with self._editing(None):
            before, was_open, self._in_transaction = self.revised, self._in_transaction, True
            try:
                yield
            finally:
                after, self.revised, self._ranked, self._in_transaction = self.revised, before, [], was_open
            self._commit(after)

    @contextmanager
    def _editing(self, revision: str | None) -> Iterator[None]:
        with self._thread_lock, self._paths.lock:
            seen = revision or self.revision
            self.refresh()
            if seen != self.revision:
                remedy = "Look at the fruit as they are now, and make the edit again."
                raise EditConflict("was changed by another edit or run", remedy, path=self._output.folder)
            yield

    def _append(self, **values: Any) -> Outcome:
        edit = make_edit({"video": self.counted.digest[:8] or None} | values)
        revised = self.counted.revise([*self.edits, edit])
        if (outcome := revised.replay.outcomes[-1]).status != "applied":
            raise VosError(outcome.text, "Nothing was changed.", path=self._output.folder)
        self._commit(revised)
        return outcome

    def _commit(self, revised: Revised) -> None:
        if self._in_transaction:
            self.revised, self._ranked = revised, []
        else:
            self._write(revised, self._stamp)

    def _write(self, revised: Revised, stamp: object, *, save: bool = True) -> None:
        """The edits file is written first and is the commit: the masks and tables can be rebuilt from it."""
        with exclusive(self._output.record.with_name("lock"), self._output.folder):
            if stamp != self._file_stamps():
                raise EditConflict("has just been changed", "Try again.", path=self._output.folder)
            files, ledger = self.counted.files(stale := self.counted.stale_masks(revised)), self._output.ledger()
            ledger.require_ours(files)
            self._stamp = None
            clear_partials([self._paths.edits, self._paths.journal, self._output.record])
            if save:
                write_edits(self._paths.edits, [outcome.edit for outcome in revised.replay.outcomes])
            with ledger.watching(files):
                self.counted.write_edited(revised, stale)
            self._set_current(revised, self._file_stamps())

    def _set_current(self, revised: Revised, stamp: object) -> None:
        self.revised, self._ranked, self._stamp = revised, [], stamp
        self.revision: str = short_digest([self.counted.run, edits_digest(self.edits)])

    def _file_stamps(self) -> object:
        """The inode, time and size of the files that any writer changes."""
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
    """For `vos run`, with the output locked and its tables written: apply the edits file to the results."""
    if not (paths := ReviewPaths(output)).edits.exists() and not paths.state.exists():
        return []
    with paths.lock:
        counted, edits = CountedVideo(output, video), read_edits(paths.edits)
        revised = counted.revise(edits)
        if not counted.is_up_to_date(edits):
            counted.write_edited(revised, counted.stale_masks(revised))
        return revised.replay.outcomes


def withdraw_edits(output: SequenceOutput) -> None:
    """For `vos run`, with the output locked, before it writes: restore the tracked files. The edits file stays."""
    if (paths := ReviewPaths(output)).state.exists():
        with paths.lock:
            CountedVideo(output).restore_tracked()


def _boxes_by(column: str, rows: Rows) -> dict[int, Box]:
    return dict(zip(rows[column].tolist(), map(tuple, boxes_of(rows).tolist()), strict=True))
