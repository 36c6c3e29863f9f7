"""One assignment a sequence, of true objects to predicted ids. SciPy is imported late: it is slow to load."""

from collections.abc import Sequence

import numpy as np

from vos.eval.assignment import assign_sparse
from vos.eval.overlap import FrameScore, Ints, pair_ids
from vos.eval.series import j_and_f


def match_official(frames: Sequence[FrameScore], truth_ids: Ints, proposals: Ints) -> tuple[Ints, Ints]:
    """The pairs with the best mean J&F over all frames, in the proposals' order. Missing proposals are empty, 0."""
    from scipy.optimize import linear_sum_assignment

    proposals = np.pad(proposals, (0, max(len(truth_ids) - len(proposals), 0)))
    j, f = j_and_f(frames, np.tile(truth_ids, len(proposals)), np.repeat(proposals, len(truth_ids)))
    scores = (j.mean(axis=1) + f.mean(axis=1)).reshape(len(proposals), len(truth_ids))
    rows, columns = linear_sum_assignment(scores, maximize=True)
    return truth_ids[columns], proposals[rows]


def match_visible(frames: Sequence[FrameScore], truth_ids: Ints, taken: Ints) -> Ints:
    """For each of the rising `truth_ids`, a predicted id that is not `taken`, or 0 if none comes near it.

    It maximises the objects' mean J&F over their visible frames. Over all frames, a fruit that shows briefly would do
    best with an id that is never predicted. Only pairs that meet are stored, so thousands of objects cost little.
    """
    codes = np.concatenate([pairs for frame in frames for pairs in (frame.overlap.pairs, frame.pairs)])
    values = np.concatenate([scores for frame in frames for scores in (frame.overlap.iou, frame.f)])
    codes, which = np.unique(codes, return_inverse=True)
    totals = np.bincount(which, values)
    truth, predicted = pair_ids(codes)
    free = (totals > 0) & np.isin(truth, truth_ids) & ~np.isin(predicted, taken)
    shown = np.bincount(np.concatenate([frame.overlap.truth_ids for frame in frames]))
    truth, predicted = truth[free], predicted[free]
    chosen = assign_sparse(truth, predicted, totals[free] / shown[truth])
    matched = np.zeros_like(truth_ids)
    matched[truth_ids.searchsorted(truth[chosen])] = predicted[chosen]
    return matched
