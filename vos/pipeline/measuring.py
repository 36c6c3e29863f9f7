"""Measuring a counted video's fruit once, and keeping the result with it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from vos.core.errors import VosError
from vos.core.types import Frame, Mask, Progress, no_progress
from vos.io.masks import read_mask
from vos.io.output import SequenceOutput
from vos.io.video import Video
from vos.pipeline.review_files import CountedVideo
from vos.report.edits import read_edits
from vos.report.revised import Revised
from vos.report.views import Appearance, Measuring, choose_views

_STORE = "views-1.sqlite"
"""Only a cache, with its format in its name: without it, the fruit are measured again."""


class Appearances:
    """The diameter, colour and crop of each fruit, or of `ids`. They are stored by view, so they outlive an edit."""

    def __init__(self, counted: CountedVideo, revised: Revised, ids: Iterable[int] | None = None) -> None:
        self._counted = counted
        views = {key: choose_views(revised.rows(key)) for key in (revised.replay.tracks if ids is None else ids)}
        self._names = {key: repr([tuple(view) for view in chosen]) for key, chosen in views.items()}
        self.found: dict[int, Appearance] = {}
        self.fault: VosError | None = None
        """Why the video could not be had."""
        with self._store() as store:
            for key, name in self._names.items():
                query = "SELECT diameter, seen, colour, crop FROM fruit WHERE views = ? AND run = ?"
                for diameter, seen, colour, crop in store.execute(query, (name, counted.run)):
                    self.found[key] = Appearance(diameter, seen, tuple(colour), crop)
        self._measuring = Measuring({key: chosen for key, chosen in views.items() if key not in self.found})

    def see(self, position: int, frame: Frame | None, mask: Mask | None = None) -> None:
        """Offer the frame at this position in the whole video, at full size. Most frames cost one look-up."""
        if position in self._measuring.frames:
            if mask is None and (path := self._counted.mask_path(position)).exists():
                mask = read_mask(path)
            self._measuring.see(position, frame, mask, 1 if self.fault else float(self._counted.video.pixel_aspect))

    def save(self) -> None:
        """Store the fruit that have been seen."""
        self.found |= (fresh := self._measuring.results())
        run = self._counted.run
        rows = [
            (self._names[key], run, a.diameter, a.seen, bytes(a.colour), a.crop) for key, a in fresh.items() if a.colour
        ]
        if rows:
            with self._store() as store:
                store.execute("DELETE FROM fruit WHERE run != ?", (run,))
                store.executemany("REPLACE INTO fruit VALUES (?, ?, ?, ?, ?, ?)", rows)

    def complete(self, progress: Progress = no_progress) -> dict[int, Appearance]:
        """Read the frames that are still needed. If the video is not found, the masks give the diameters alone."""
        frames = sorted(self._measuring.frames)
        pictured, pictures = self._measuring.pictured.intersection(frames), None
        try:
            pictures = self._counted.video.read(sorted(pictured)) if pictured else None
        except VosError as error:
            self.fault = error
        for done, position in enumerate(frames, 1):
            self.see(position, next(pictures) if pictures and position in pictured else None)
            progress(f"{self._counted.output.name}: measuring fruit", done, len(frames))
        self.save()
        return self.found

    @contextmanager
    def _store(self) -> Iterator[sqlite3.Connection]:
        path = self._counted.output.record.with_name(_STORE)
        try:
            with closing(sqlite3.connect(path, timeout=30)) as store, store:
                store.execute("PRAGMA synchronous = OFF")
                store.execute("CREATE TABLE IF NOT EXISTS fruit (views PRIMARY KEY, run, diameter, seen, colour, crop)")
                yield store
        except sqlite3.Error as error:
            remedy = "Check the free space, or delete it: the fruit are then measured again."
            raise VosError(f"cannot be used ({error})", remedy, path=path) from error


def collect_views(output: SequenceOutput, video: Video) -> Appearances:
    """For a pass over the video, such as the overlay's: `see` each frame, then `save`. It spares a decode."""
    counted = CountedVideo(output, video)
    return Appearances(counted, counted.revise(read_edits(counted.paths.edits)))
