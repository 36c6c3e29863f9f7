"""What scoring returns. Scores are from 0 to 1."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vos.core.settings.eval import EvalSettings
from vos.eval.overlap import Floats
from vos.eval.pixels import ForegroundTally
from vos.eval.sources import FramePair
from vos.eval.tables import Table, as_text, percent
from vos.eval.tracking import TrackingScore
from vos.io.dataset import Dataset

TRACKING_METRICS = ("HOTA", "DetA", "AssA", "IDF1", "MOTA")
"""In lower case, each is an attribute of `TrackingScore`."""
_JF_COLUMNS = ("J&F", "J", "J recall", "J decay", "F", "F recall", "F decay", "J&F visible")


def mean_of(values: Iterable[float]) -> float:
    """The mean of the values that are not NaN; NaN if there are none."""
    known = [value for value in values if not math.isnan(value)]
    return float(np.mean(known)) if known else math.nan


class Statistics(NamedTuple):
    mean: float
    recall: float
    """The share of frames above 0.5."""
    decay: float
    """The mean of the first quarter of the frames minus that of the last."""

    @classmethod
    def of(cls, series: Floats) -> "Statistics":
        scores = series[~np.isnan(series)]
        last = len(scores) - 1
        first_quarter, last_quarter = scores[: (last + 2) // 4 + 1], scores[(3 * last + 2) // 4 :]
        return cls(
            float(scores.mean()), float((scores > 0.5).mean()), float(first_quarter.mean() - last_quarter.mean())
        )


@dataclass(frozen=True, eq=False)
class ObjectScore:
    sequence: str
    name: str
    """Its row in the DAVIS table. The official unsupervised task numbers rows by proposal, not by true id."""
    id: int
    predicted_id: int
    """0 if nothing was matched to it."""
    j_frames: Floats = field(repr=False)
    """(T,) over its sequence's `frames`; NaN on the frames that do not count for it."""
    f_frames: Floats = field(repr=False)
    visible: NDArray[np.bool_] = field(repr=False)

    @cached_property
    def j(self) -> Statistics:
        return Statistics.of(self.j_frames)

    @cached_property
    def f(self) -> Statistics:
        return Statistics.of(self.f_frames)

    @property
    def jf(self) -> float:
        return (self.j.mean + self.f.mean) / 2

    @property
    def jf_visible(self) -> float:
        """NaN if no scored frame shows it."""
        return float((self.j_frames + self.f_frames)[self.visible].mean() / 2) if self.visible.any() else math.nan


class _Means:
    """Means over objects, as DAVIS takes them."""

    objects: Sequence[ObjectScore]

    @property
    def j(self) -> Statistics:
        return Statistics(*(mean_of(each.j[column] for each in self.objects) for column in range(3)))

    @property
    def f(self) -> Statistics:
        return Statistics(*(mean_of(each.f[column] for each in self.objects) for column in range(3)))

    @property
    def jf(self) -> float:
        return mean_of(each.jf for each in self.objects)

    @property
    def jf_visible(self) -> float:
        """J&F over the frames that show each object, which an empty mask cannot earn."""
        return mean_of(each.jf_visible for each in self.objects)


class Count(NamedTuple):
    """The numbers of distinct objects in one sequence."""

    true: int
    predicted: int

    @property
    def error(self) -> float:
        """0.1 for a tenth too many. NaN if there truly are none."""
        return self.predicted / self.true - 1 if self.true else math.nan


@dataclass(frozen=True, eq=False)
class SequenceScore(_Means):
    name: str
    frames: Sequence[FramePair] = field(default=(), repr=False)
    """Those on which masks were scored."""
    objects: Sequence[ObjectScore] = field(default=(), repr=False)
    tracking: TrackingScore | None = None
    """None for hand counts, and with `foreground`."""
    count: Count | None = None
    """None with `foreground`."""

    @classmethod
    def of_tracks(
        cls, name: str, tracking: TrackingScore, frames: Sequence[FramePair] = (), objects: Sequence[ObjectScore] = ()
    ) -> "SequenceScore":
        return cls(name, frames, objects, tracking, Count(tracking.true_count, tracking.predicted_count))

    @property
    def id_switches(self) -> int:
        return self.tracking.id_switches if self.tracking else 0


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(_Means):
    """Scores overall, by sequence and by object. `print(scores)` shows the tables.

    `jf`, `j`, `f`, `jf_visible` and `pixels` need masks. `tracking` needs masks or boxes; `count_error` does not.
    """

    scored_on: Literal["masks", "boxes", "counts"]
    settings: EvalSettings
    split: str | None
    sequences: Sequence[SequenceScore]
    pixels: ForegroundTally = field(default_factory=ForegroundTally)
    notes: Sequence[str] = ()
    """What a reader should know before quoting the scores."""
    dataset: Dataset | None = None
    """Where the frames of scored masks are, if anywhere."""

    @cached_property
    def objects(self) -> Sequence[ObjectScore]:  # type: ignore[override]
        return [each for sequence in self.sequences for each in sequence.objects]

    @property
    def tracking(self) -> TrackingScore | None:
        """`hota`, `deta`, `assa`, `idf1` and `mota` of all the sequences combined."""
        scores = [each.tracking for each in self.sequences if each.tracking]
        return sum(scores[1:], scores[0]) if scores else None

    @property
    def id_switches(self) -> int:
        return sum(sequence.id_switches for sequence in self.sequences)

    @property
    def count(self) -> Count | None:
        """The sums over the sequences, in which overcounts and undercounts cancel."""
        counts = [each.count for each in self.sequences if each.count]
        return Count(*map(sum, zip(*counts, strict=True))) if counts else None

    @property
    def count_error(self) -> float:
        """The mean over sequences of the count's absolute error, as a share of the true count."""
        return mean_of(abs(each.count.error) for each in self.sequences if each.count)

    @property
    def worst_count_error(self) -> float:
        errors = [abs(each.count.error) for each in self.sequences if each.count and each.count.true]
        return max(errors, default=math.nan)

    @property
    def protocol(self) -> str:
        if self.scored_on != "masks":
            return f"scored on {self.scored_on}"
        options = " ".join(f"--{name}" for name in self.settings.departures)
        return f"{self.settings.task}, {options or 'official DAVIS protocol'}"

    @property
    def headline(self) -> str:
        if self.scored_on == "masks":
            return f"J&F {percent(self.jf)}"
        return f"HOTA {percent(self.tracking.hota)}" if self.tracking else f"Count error {percent(self.count_error)}%"

    def tables(self) -> list[Table]:
        """J and F, foreground metrics, and tracks and counts, as far as each was scored."""
        return [*([self.jf_table(), self.pixel_table()] if self.objects else []), *self._count_tables()]

    def jf_table(self) -> Table:
        rows = [_jf_row(f"{each.name} ({len(each.objects)})", each) for each in self.sequences]
        rows.append(_jf_row(f"Overall ({len(self.objects)})", self))
        return Table(f"J and F ({self.protocol})", ["Sequence (objects)", *_JF_COLUMNS], rows)

    def pixel_table(self) -> Table:
        cells = {
            "Frames": str(self.pixels.pictures),
            "Pixel accuracy": f"{100 * self.pixels.accuracy:.2f}",
            "IoU": percent(self.pixels.iou),
            "mIoU": percent(self.pixels.miou),
            "Count MAE": f"{self.pixels.count_mae:.2f}",
            "Q_cs": f"{self.pixels.q_cs:.2f}" if math.isfinite(self.pixels.q_cs) else "-",
        }
        return Table("Foreground, and counts by frame", list(cells), [list(cells.values())])

    def _count_tables(self) -> list[Table]:
        if not self.count:
            return []
        rows = [[each.name, *_count_cells(each)] for each in self.sequences] + [["Overall", *_count_cells(self)]]
        header = [
            "Sequence",
            *([*TRACKING_METRICS, "Id switches"] if self.tracking else []),
            "Count",
            "True",
            "Error %",
        ]
        ends = "" if self.scored_on != "masks" or self.settings.scores_ends else ", less the first and last frames"
        title = f"Tracks and counts (on {self.scored_on}{ends})" if self.tracking else "Counts against hand counts"
        errors = f"Count error: mean {percent(self.count_error)}%, worst {percent(self.worst_count_error)}%."
        return [Table(title, header, rows, errors)]

    def __repr__(self) -> str:
        scope = f"{len(self.objects)} objects" if self.objects else f"{len(self.sequences)} sequences"
        return f"<Evaluation: {self.headline} over {scope}; {self.protocol}>"

    def __str__(self) -> str:
        return as_text(self.tables(), self.notes)


def object_table(objects: Sequence[ObjectScore]) -> Table:
    return Table("Objects", ["Object", *_JF_COLUMNS], [_jf_row(each.name, each) for each in objects])


def _jf_row(name: str, score: ObjectScore | _Means) -> list[str]:
    return [name, *map(percent, (score.jf, *score.j, *score.f, score.jf_visible))]


def _count_cells(score: SequenceScore | Evaluation) -> list[str]:
    tracking, count, cells = score.tracking, score.count, []
    if tracking:
        cells += [*(percent(getattr(tracking, name.lower())) for name in TRACKING_METRICS), str(tracking.id_switches)]
    if count:
        cells += [str(count.predicted), str(count.true), percent(count.error, "+")]
    return cells
