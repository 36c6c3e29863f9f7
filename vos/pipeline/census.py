"""From a run's raw masks to the fruit that count, their final masks and their table."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from vos.core.types import Mask, Prediction, Progress
from vos.io.atomic import write_text
from vos.io.background import read_ahead
from vos.io.masks import MAX_ID
from vos.io.masks.ids import as_ids
from vos.io.predictions import PredictionFolder
from vos.io.tables import write_csv
from vos.vision.regions import measure_regions

COLUMNS = "id", "first_frame", "last_frame", "visible_frames", "counted_at_frame", "mean_area", "mean_confidence"


@dataclass
class Life:
    """One fruit's time in the video."""

    first: int
    last: int = 0
    frames: int = 0
    counted_at: int | None = None
    area: int = 0
    confidence: float = 0.0


class RawMasks(PredictionFolder):
    """A run's masks before the census. One fruit may have had two ids; it is read back under the later."""

    def __init__(self, folder: Path, frame_names: Sequence[str]) -> None:
        super().__init__(folder, frame_names)
        self._record = folder / "renamed.json"
        self._renamed: list[list[int]] = json.loads(self._record.read_bytes()) if self._record.exists() else []
        """The old id, the new one, and how many frames had been tracked."""

    def rename(self, old: int, new: int, steps: int) -> None:
        self._keep([*self._renamed, [old, new, steps]])

    def rewind(self, pending: Collection[int]) -> None:
        """Frames that are tracked again may get other ids, as on a GPU, so nothing of the first try may stay."""
        for index in pending:
            self.paths[index].unlink(missing_ok=True)
        self._keep([entry for entry in self._renamed if max(entry[2:], default=0) <= len(self) - len(pending)])

    def _keep(self, renamed: list[list[int]]) -> None:
        self._renamed = renamed
        write_text(self._record, json.dumps(renamed))

    @cached_property
    def _ids(self) -> Mask:
        """Read once tracking is over."""
        ids = np.arange(MAX_ID + 1, dtype=np.uint16)
        for old, new, *_ in self._renamed:
            ids[ids == old] = new
        return ids

    def load(self, index: int) -> Prediction:
        found, ids = super().load(index), self._ids
        return Prediction(ids[found.mask], {int(ids[key]): sure for key, sure in found.confidence.items()}, index=index)


def take_census(
    raw: PredictionFolder, final: PredictionFolder, *, min_frames: int, given: Collection[int], progress: Progress
) -> dict[int, Life]:
    """Write `final` with only the fruit that count. `given` ids stay; the others are renumbered without gaps."""
    lives: dict[int, Life] = {}
    for prediction in read_ahead(raw):
        for region in measure_regions(prediction.mask):
            life = lives.setdefault(region.id, Life(prediction.index))
            life.last, life.frames, life.area = prediction.index, life.frames + 1, life.area + region.area
            life.confidence += prediction.confidence[region.id]
            if life.frames == min_frames:
                life.counted_at = prediction.index
        progress("Counting", prediction.index + 1, 2 * len(raw))

    fresh, ids = count(max(given, default=0) + 1), np.zeros(MAX_ID + 1, np.uint16)
    counted = [key for key, life in lives.items() if life.counted_at is not None]
    ids[counted] = [key if key in given else next(fresh) for key in counted]
    for prediction in read_ahead(map(raw.load, sorted(final.missing()))):
        confidence = {int(ids[key]): value for key, value in prediction.confidence.items() if ids[key]}
        final.save(Prediction(as_ids(ids[prediction.mask]), confidence, index=prediction.index))
        progress("Counting", len(raw) + prediction.index + 1, 2 * len(raw))
    return {int(ids[key]): lives[key] for key in sorted(counted, key=lambda key: ids[key])}


def write_tracks(path: Path, lives: dict[int, Life]) -> None:
    rows = (
        (key, f.first, f.last, f.frames, f.counted_at, round(f.area / f.frames), round(f.confidence / f.frames, 3))
        for key, f in lives.items()
    )
    write_csv(path, COLUMNS, rows)
