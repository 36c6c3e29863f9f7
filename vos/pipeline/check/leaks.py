"""Finds data leaks: pictures that are in two of train, val and test."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vos.core.types import Frame
from vos.io.labels.names import listed
from vos.pipeline.check.report import CheckReport, counted

# Saving again or scaling moves a thumbnail by less than this share of its contrast. Other photos differ by 0.4.
_MAX_DISTANCE = 0.15
_CHUNK = 512


class Sample(NamedTuple):
    name: str
    group: str
    thumbnail: Frame


def _split_kind(split: str) -> str | None:
    """`val` for `val10`; None for a split such as `trainval`, which is meant to overlap others."""
    roles = set(re.findall("train|val|test", split.replace("tune", "train")))
    return roles.pop() if len(roles) == 1 else None


def check_leaks(report: CheckReport, splits: Mapping[str, Sequence[Sample]]) -> None:
    for (one, first), (other, second) in combinations(splits.items(), 2):
        if (
            None in (_split_kind(one), _split_kind(other))
            or _split_kind(one) == _split_kind(other)
            or not first
            or not second
        ):
            continue
        both = f"{report.path}: splits '{one}' and '{other}' share"
        if pairs := _same_pictures(first, second):
            names = listed((a.name if a.name == b.name else f"{a.name} = {b.name}" for a, b in pairs), 5)
            report.faults.append(f"{both} {counted(len(pairs), 'picture')}: {names}. Keep each in one split.")
        groups = {sample.group for sample in first} & {sample.group for sample in second}
        if groups := groups - {a.group for a, _ in pairs}:
            report.warnings.append(
                f"{both} crops or frames of one source, to go by their names: {listed(sorted(groups))}."
            )


def _same_pictures(first: Sequence[Sample], second: Sequence[Sample]) -> list[tuple[Sample, Sample]]:
    """For each of `second`, the picture of `first` that looks the same, if there is one."""
    # (N, 768), centred so that float32 sums keep their precision.
    a, b = (
        np.stack([sample.thumbnail.ravel() for sample in side]).astype(np.float32) - 128 for side in (first, second)
    )
    lengths = np.square(a).sum(1)
    nearest = np.concatenate([(lengths - 2 * b[at : at + _CHUNK] @ a.T).argmin(1) for at in range(0, len(b), _CHUNK)])
    distance = np.sqrt(np.square(a[nearest] - b).mean(1))
    contrast = np.sqrt(b.reshape(len(b), -1, 3).var(1).mean(1))
    return [(first[nearest[at]], second[at]) for at in np.flatnonzero(distance <= _MAX_DISTANCE * contrast).tolist()]
