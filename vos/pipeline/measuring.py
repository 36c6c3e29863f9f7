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
from vos.report.views import Appearance, Measurer, choose_views

_CACHE = "views-1.sqlite"
"""Only a cache, with its format in its name: without it, the fruit are measured again."""


class Appearances:
    """The diameter, colour and crop of each fruit, or of `ids`. They are cached by view, so edits keep them."""

    def __init__(self, counted: CountedVideo, revised: Revised, ids: Iterable[int] | None = None) -> None:
        self._counted = counted
        views = {key: choose_views(revised.rows(key)) for key in (revised.replay.tracks if ids is None else ids)}
        self._names = {key: repr([tuple(view) for view in chosen]) for key, chosen in views.items()}
        self.found: dict[int, Appearance] = {}
        self.fault: VosError | None = None
        """Why the video could not be opened."""
        with self._cache() as cache:
            for key, name in self._names.items():
                query = "SELECT diameter, seen, colour, crop FROM fruit WHERE views = ? AND run = ?"
                for diameter, seen, colour, crop in cache.execute(query, (name, counted.run)):
                    self.found[key] = Appearance(diameter, seen, tuple(colour), crop)
        self._measurer = Measurer({key: chosen for key, chosen in views.items() if key not in self.found})

    def add_frame(self, position: int, frame: Frame | None, mask: Mask | None = None) -> None:
        """Measure the fruit whose views are on this full-size frame. `position` is in the whole video."""
        if position in self._measurer.frames:
            if mask is None and (path := self._counted.mask_path(position)).exists():
                mask = read_mask(path)
            aspect = 1 if self.fault else float(self._counted.video.pixel_aspect)
            self._measurer.add_frame(position, frame, mask, aspect)

    def save(self) -> None:
        """Cache the fruit that have been measured."""
        self.found |= (fresh := self._measurer.results())
        run = self._counted.run
        rows = [
            (self._names[key], run, a.diameter, a.seen, bytes(a.colour), a.crop) for key, a in fresh.items() if a.colour
        ]
        if rows:
            with self._cache() as cache:
                cache.execute("DELETE FROM fruit WHERE run != ?", (run,))
                cache.executemany("REPLACE INTO fruit VALUES (?, ?, ?, ?, ?, ?)", rows)

    def complete(self, progress: Progress = no_progress) -> dict[int, Appearance]:
        """Read the frames that are still needed. If the video is not found, the masks give the diameters alone."""
        frames = sorted(self._measurer.frames)
        pictured, pictures = self._measurer.picture_frames.intersection(frames), None
        try:
            pictures = self._counted.video.read(sorted(pictured)) if pictured else None
        except VosError as error:
            self.fault = error
        for done, position in enumerate(frames, 1):
            self.add_frame(position, next(pictures) if pictures and position in pictured else None)
            progress(f"{self._counted.output.name}: measuring fruit", done, len(frames))
        self.save()
        return self.found

    @contextmanager
    def _cache(self) -> Iterator[sqlite3.Connection]:
        path = self._counted.output.record.with_name(_CACHE)
        try:
            with closing(sqlite3.connect(path, timeout=30)) as cache, cache:
                cache.execute("PRAGMA synchronous = OFF")
                cache.execute("CREATE TABLE IF NOT EXISTS fruit (views PRIMARY KEY, run, diameter, seen, colour, crop)")
                yield cache
        except sqlite3.Error as error:
            remedy = "Check the free space, or delete it: the fruit are then measured again."
            raise VosError(f"cannot be used ({error})", remedy, path=path) from error


def collect_views(output: SequenceOutput, video: Video) -> Appearances:
    """For a caller that decodes the video anyway: call `add_frame` with each frame, then `save`."""
    counted = CountedVideo(output, video)
    return Appearances(counted, counted.revise(read_edits(counted.paths.edits)))
