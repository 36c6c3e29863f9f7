"""A counted video's files, and the pass that writes its edits into them.

The results are always the tracker's plus the edits file. Before a file is first changed, it is copied to
`.vos/NAME/tracked/`, and every change is made from that copy. So the pass may be killed anywhere and run again.
"""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from vos.core.errors import VosError
from vos.core.types import Mask, PathArg, Prediction
from vos.io.atomic import clear_partials, write_text
from vos.io.digest import digest_files
from vos.io.masks import read_mask
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.io.tables import as_text
from vos.io.video import Video
from vos.pipeline.disk import copy_file
from vos.pipeline.summary import summarising
from vos.report.edits import SUFFIX, Edit
from vos.report.painting import Repaint
from vos.report.replay import Replay
from vos.report.revised import Revised
from vos.report.tables import Cells, ObjectsTable, TracksTable, from_text, number_text

FORMAT = 1


def short_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def edits_digest(edits: Sequence[Edit]) -> str:
    return short_digest([edit.model_dump_json() for edit in edits]) if edits else ""


class ReviewPaths:
    """Where a video's edits and their bookkeeping lie. Making one touches nothing."""

    def __init__(self, output: SequenceOutput) -> None:
        self.edits = output.root / f"{output.name}{SUFFIX}"
        self.backups = output.record.with_name("tracked")
        self.state = output.record.with_name("review.json")
        self.journal = output.record.with_name("request.json")
        self.lock = FileLock(output.record.with_name("review.lock"))
        """Held to read or change the edits. It blocks, whereas the sequence's lock refuses a second writer."""


class CountedVideo:
    """One video's results of `vos run`. `video` is the footage or its folder, if it has moved since."""

    def __init__(self, output: SequenceOutput, video: PathArg | None = None) -> None:
        self.output, self.paths, self.record = output, ReviewPaths(output), output.read_record()
        self._given = video
        recipe = self.record["recipe"]
        self.run = short_digest(recipe)
        """Identifies the count: a rerun with other inputs or settings has another."""
        self.digest = str((recipe.get("video") or [""])[0])
        self.state = self._read_state()

    def tracked(self, path: Path) -> Path:
        """The file that holds what the tracker wrote to `path`."""
        copy = self.paths.backups / path.name
        return copy if self.state["run"] == self.run and copy.exists() else path

    @cached_property
    def table(self) -> ObjectsTable:
        return ObjectsTable.read(self.tracked(self.output.table))

    @cached_property
    def tracks(self) -> TracksTable:
        return TracksTable.read(self.tracked(self.output.tracks))

    @cached_property
    def video(self) -> Video:
        """The whole video, checked to be the one that was counted."""
        if isinstance(self._given, Video):
            return self._given.whole
        counted, remedy = self.record["summary"].get("source") or "", "Give its place with --video."
        place = Path(self._given or counted)
        if self._given and counted and (place / Path(counted).name).exists():
            place /= Path(counted).name
        if not (self._given or counted) or not place.exists():
            raise VosError(
                f"the video of {self.output.name!r} is not found", remedy, path=self._given or counted or None
            )
        video = Video(place)
        if self.digest and digest_files(video.files) != self.digest:
            raise VosError(f"is not the video that was counted as {self.output.name!r}", remedy, path=place)
        return video

    def frame_cells(self, frame: int) -> Cells:
        """A frame's `name` and `seconds`. The video is opened only for a frame that the table lacks."""
        if len(rows := self.table.between(frame, frame)):
            cells = self.table.cells(rows[0])
            return {"name": cells["name"], "seconds": cells["seconds"]}
        return {"name": str(as_text(self.video.frame_names[frame])), "seconds": number_text(self.video.times[frame])}

    def has_frame(self, frame: int) -> bool:
        if part := self.record["recipe"].get("frames"):
            return bool(part[0] <= frame < part[1])
        return bool(len(self.table.between(frame, frame))) or frame < len(self.video)

    def mask_path(self, frame: int) -> Path:
        return self.output.frame(Path(from_text(self.frame_cells(frame)["name"])).name)

    def tracked_mask(self, frame: int) -> Mask | None:
        return read_mask(path) if (path := self.tracked(self.mask_path(frame))).exists() else None

    def revise(self, edits: Sequence[Edit]) -> Revised:
        return Revised(Replay(self.table, edits, self), self.tracks, self.record["recipe"].get("min_frames") or 1)

    def is_up_to_date(self, edits: Sequence[Edit]) -> bool:
        """Whether the files already show these edits."""
        return (self.state["edits"] if self.state["run"] == self.run else "") == edits_digest(edits)

    def stale_masks(self, revised: Revised) -> dict[int, Repaint]:
        """The frames whose masks on disk differ from `revised`, and the change to each tracked mask."""
        if not self.output.folder.is_dir():
            return {}
        wanted, done = revised.replay.repaints(), self.state["frames"] if self.state["run"] == self.run else {}
        undone = {int(frame): Repaint((), ()) for frame in done if int(frame) not in wanted}
        return undone | {frame: new for frame, new in wanted.items() if done.get(str(frame)) != new.signature}

    def files(self, stale: dict[int, Repaint]) -> list[Path]:
        return [self.output.table, self.output.tracks, *map(self.mask_path, stale)]

    def write_edited(self, revised: Revised, stale: dict[int, Repaint]) -> None:
        """Write the masks, tables and count. The caller holds both locks, and has a ledger watch `files`."""
        if self.state["run"] != self.run:
            self._drop_backups()
        elif self.state["edits"] is None:
            clear_partials(path for file in self.files(stale) for path in (file, self.paths.backups / file.name))
        objects, frames = revised.objects_text(self.frame_cells), self.state["frames"]
        self._save_state(None, frames | dict.fromkeys(map(str, stale)))
        for frame, repaint in stale.items():
            self._repaint(frame, repaint, revised.replay)
        for path, text in ((self.output.table, objects), (self.output.tracks, revised.tracks_text())):
            self._back_up(path)
            write_text(path, text)
        if self.record["finished"]:
            self._recount(revised)
        frames = frames | {str(frame): repaint.signature if any(repaint) else None for frame, repaint in stale.items()}
        edits = [outcome.edit for outcome in revised.replay.outcomes]
        self._save_state(edits_digest(edits), {frame: mark for frame, mark in frames.items() if mark})

    def restore_tracked(self) -> None:
        """Replace the edited files with the tracker's. Files that a run with other settings has removed stay so."""
        self._save_state(None, dict.fromkeys(self.state["frames"]))
        for copy in self.paths.backups.glob("*"):
            folder = self.output.folder if copy.suffix == ".png" else self.output.root
            if (folder / copy.name).exists():
                copy_file(copy, folder / copy.name)
        self._drop_backups()

    def _repaint(self, frame: int, repaint: Repaint, replay: Replay) -> None:
        if not (path := self.mask_path(frame)).exists():
            return
        copy = self._back_up(path)
        if not any(repaint):
            return copy_file(copy, path)
        rows = replay.rows[replay.on_frame(frame)]
        confidence = {key: value for key, value in rows[["id", "confidence"]].tolist() if value == value}
        PredictionFolder(path.parent, [path.stem]).save(Prediction(repaint.apply(read_mask(copy)), confidence))

    def _recount(self, revised: Revised) -> None:
        counts = Counter(map(revised.class_of, revised.fruit))
        columns = self.record["summary"].get("columns", {}) | {name: counts[name] for name in revised.classes}
        with summarising(self.output.root, ()):
            self.output.amend_summary({"objects": len(revised.fruit)} | ({"columns": columns} if columns else {}))

    def _back_up(self, path: Path) -> Path:
        if not (copy := self.paths.backups / path.name).exists():
            copy_file(path, copy)
        return copy

    def _drop_backups(self) -> None:
        self.paths.state.unlink(missing_ok=True)  # First: without it, what is left of the copies is never read.
        shutil.rmtree(self.paths.backups, ignore_errors=True)
        self.state = self._read_state()

    def _read_state(self) -> dict[str, Any]:
        """The run, the edits that the files show, and each changed mask's signature. None is "being written"."""
        if not self.paths.state.exists():
            return {"run": None, "edits": "", "frames": {}}
        try:
            stored = json.loads(self.paths.state.read_bytes())
            if stored["format"] != FORMAT:
                raise VosError("was written by a newer release", "Upgrade citrus-vos.", path=self.paths.state)
            return {key: stored[key] for key in ("run", "edits", "frames")}
        except (ValueError, KeyError, TypeError) as error:
            remedy = "Count the video into another --out, and copy its edits file there."
            raise VosError("is damaged", remedy, path=self.paths.state) from error

    def _save_state(self, edits: str | None, frames: dict[str, str | None]) -> None:
        self.state = {"run": self.run, "edits": edits, "frames": frames}
        clear_partials([self.paths.state])
        write_text(self.paths.state, json.dumps({"format": FORMAT, **self.state}))
