"""A video's tables as they stand after its edits."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from vos.io.tables import as_text
from vos.report.replay import Replay
from vos.report.tables import MEASURES, Cells, Rows, TracksTable, as_lines, as_table, from_text, number_text

FrameCells = Callable[[int], Cells]
"""A frame's `name` and `seconds`."""
_NEIGHBOURS = 500


class Revised:
    """The tracked `tracks` table with a replay's edits. An edited fruit counts from its `min_frames`-th frame."""

    def __init__(self, replay: Replay, tracks: TracksTable, min_frames: int) -> None:
        self.replay, self._tracked, self._min_frames = replay, tracks, min_frames
        kept = {key: cells for key, cells in tracks.fruit.items() if key not in replay.changed}
        changed = {key: self._track_cells(key) for key in replay.changed & replay.tracks.keys()}
        self.fruit: dict[int, Cells] = dict(sorted((kept | changed).items()))
        """The rows of the tracks table, by rising id."""

    def rows(self, key: int) -> Rows:
        """One fruit's rows of the objects table, by rising frame."""
        return self.replay.rows[self.replay.tracks[key]]

    def class_of(self, key: int) -> str:
        return from_text(self.fruit[key].get("class", ""))

    @cached_property
    def classes(self) -> list[str]:
        cells = {cells.get("class", "") for cells in (*self._tracked.fruit.values(), *self.fruit.values())} - {""}
        return sorted(map(from_text, cells))

    def tracks_text(self) -> str:
        return as_table(self._tracked.header, as_lines(self._tracked.header, self.fruit.values()))

    def objects_text(self, frame_cells: FrameCells) -> str:
        replay, table = self.replay, self.replay.table
        stale = [row for key in replay.changed for row in np.asarray(replay.tracks.get(key, ())).tolist()]
        lines = table.lines + [""] * (len(replay.rows) - len(table.lines))
        rewritten = as_lines(table.header, (self._object_cells(row, frame_cells) for row in stale))
        for row, line in zip(stale, rewritten, strict=True):
            lines[row] = line
        ids = replay.rows["id"]
        order = np.argsort(replay.rows["frame"] << 32 | ids, kind="stable")
        return as_table(table.header, map(lines.__getitem__, order[ids[order] > 0].tolist()))

    def _object_cells(self, row: int, frame_cells: FrameCells) -> Cells:
        table, values = self.replay.table, self.replay.rows[row].tolist()
        frame, key, _, *measures = values
        is_added = row in self.replay.added
        cells = frame_cells(frame) | {"frame": str(frame)} if is_added else table.cells(row)
        if is_added or values[3:] != table.rows[row].tolist()[3:]:
            digits = (1 if name in "xy" else 3 for name in MEASURES)
            cells |= zip(MEASURES, map(number_text, measures, digits), strict=True)
        return cells | {"id": str(key), "class": self.fruit[key].get("class", "")}

    def _track_cells(self, key: int) -> Cells:
        rows, origin = self.rows(key), self.replay.parents.get(key, key)
        frames = rows["frame"].tolist()
        cells = self._tracked.fruit.get(origin) or {"class": str(as_text(self.replay.classes.get(origin, "")))}
        numbers = {
            "id": key,
            "first_frame": frames[0],
            "last_frame": frames[-1],
            "visible_frames": len(frames),
            "counted_at_frame": frames[: self._min_frames][-1],
            "mean_area": round(rows["area"].mean()),
            "mean_confidence": float(rows["confidence"].mean()),
        }
        if key not in self._tracked.fruit:
            cells = cells | {"row_position": self._neighbours_place(rows[len(rows) // 2], origin)}
        return cells | {name: number_text(value) for name, value in numbers.items()}

    def _neighbours_place(self, row: Rows, origin: int) -> str:
        """A new fruit's `row_position`: that of the tracked fruit nearest in time, then in the picture."""
        table = self.replay.table
        at = int(table.frames.searchsorted(row["frame"]))
        near = table.rows[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
        gaps = np.hypot(near["x"] - row["x"], near["y"] - row["y"]), np.abs(near["frame"] - row["frame"])
        ranked = near["id"][np.lexsort((*gaps, near["id"] == origin))].tolist()
        return self._tracked.fruit.get(ranked[0], {}).get("row_position", "") if ranked else "0"
