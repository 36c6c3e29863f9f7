"""A sequence's frame scores as J and F over time, for any pairs of ids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vos.eval.overlap import Floats, FrameScore, Ints, pair_codes


def _table(wanted: Ints, keys: Sequence[Ints], values: Sequence[Floats] | None = None) -> NDArray[np.generic]:
    """(N, T): each wanted key's value in each frame, or 0. Without `values`, whether the frame has the key."""
    distinct, rows = np.unique(wanted, return_inverse=True)
    table = np.zeros((len(distinct) + 1, len(keys)), bool if values is None else float)
    padded = np.append(distinct, -1)
    for time, present in enumerate(keys):
        places = distinct.searchsorted(present)
        # Keys that nobody wants go to the spare last row.
        table[np.where(padded[places] == present, places, -1), time] = True if values is None else values[time]
    return table[rows]


def visibility(frames: Sequence[FrameScore], ids: Ints) -> NDArray[np.bool_]:
    """(N, T): whether each true object shows in each frame."""
    return _table(ids, [frame.overlap.truth_ids for frame in frames]).astype(bool, copy=False)


def j_and_f(frames: Sequence[FrameScore], truth_ids: Ints, predicted_ids: Ints) -> tuple[Floats, Floats]:
    """(N, T) J and F of each pair. Predicted id 0 stands for an empty mask."""
    codes = pair_codes(truth_ids, predicted_ids)
    overlaps = [frame.overlap for frame in frames]
    j = _table(codes, [each.pairs for each in overlaps], [each.iou for each in overlaps])
    f = _table(codes, [frame.pairs for frame in frames], [frame.f for frame in frames])
    # Nothing against nothing is a perfect score.
    predicted = _table(predicted_ids, [each.predicted_ids for each in overlaps])
    j[~np.logical_or(visibility(frames, truth_ids), predicted)] = 1
    true_line = _table(truth_ids, [frame.truth_with_boundary for frame in frames])
    f[~np.logical_or(true_line, _table(predicted_ids, [frame.predicted_with_boundary for frame in frames]))] = 1
    return j.astype(float, copy=False), f.astype(float, copy=False)
