"""What scoring returns. Scores are from 0 to 1."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vos.core.settings.eval import EvalSettings
from vos.eval.overlap import Floats
from vos.eval.pixels import ForegroundTally
from vos.eval.sources import Shot
from vos.io.dataset import Dataset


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
    """(T,) over its sequence's `shots`; NaN on the frames that do not count for it."""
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


@dataclass(frozen=True, eq=False)
class SequenceScore(_Means):
    name: str
    shots: Sequence[Shot] = field(repr=False)
    """The frames that were scored."""
    objects: Sequence[ObjectScore] = field(repr=False)
    id_switches: int


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(_Means):
    """Scores overall (`jf`, `j`, `f`, `jf_visible`, `pixels`, `id_switches`), by sequence and by object."""

    settings: EvalSettings
    split: str | None
    sequences: Sequence[SequenceScore]
    objects: Sequence[ObjectScore]
    pixels: ForegroundTally
    notes: Sequence[str]
    """What a reader should know before quoting the scores."""
    dataset: Dataset | None
    """None where the truth was arrays."""

    @property
    def id_switches(self) -> int:
        return sum(sequence.id_switches for sequence in self.sequences)

    @property
    def protocol(self) -> str:
        options = " ".join(f"--{name}" for name in self.settings.departures)
        return f"{self.settings.task}, {options or 'official DAVIS protocol'}"

    def __repr__(self) -> str:
        return f"<Evaluation: J&F {self.jf:.4f} over {len(self.objects)} objects; {self.protocol}>"

    def __str__(self) -> str:
        from vos.eval.tables import as_text, evaluation_tables

        return as_text(evaluation_tables(self), self.notes)
