"""Scores one frame."""

import numpy as np

from vos.core.types import Mask
from vos.eval.bitplanes import score_bitplanes
from vos.eval.boundary import Boundaries, f_measure, nearby_pairs, tolerance
from vos.eval.overlap import FrameScore, measure_overlap, pair_codes


def bounding_slices(mask: Mask, margin: int) -> tuple[slice, slice]:
    """The rows and columns that hold all of a mask's objects, and a margin. An empty mask keeps one pixel."""
    rows = mask.max(axis=1).nonzero()[0]
    if not len(rows):
        return np.s_[:1, :1]
    columns = mask[rows[0] : rows[-1] + 1].max(axis=0).nonzero()[0]
    top, left = max(rows[0] - margin, 0), max(columns[0] - margin, 0)
    return np.s_[top : rows[-1] + margin + 1, left : columns[-1] + margin + 1]


def score_frame(truth: Mask, predicted: Mask, *, all_pairs: bool) -> FrameScore:
    """Measure each object against the predicted one of the same id or, with `all_pairs`, against every one."""
    radius, pixels = tolerance(*truth.shape), truth.size
    box = bounding_slices(truth | predicted, margin=1)
    truth, predicted = truth[box], predicted[box]
    score = score_bitplanes(truth, predicted, radius, all_pairs=all_pairs) or _score_boundary_points(
        truth, predicted, radius, all_pairs
    )
    score.overlap.confusion[0, 0] += pixels - truth.size
    return score


def _score_boundary_points(truth: Mask, predicted: Mask, radius: int, all_pairs: bool) -> FrameScore:
    true_lines, predicted_lines = Boundaries(truth, radius), Boundaries(predicted, radius)
    if all_pairs:
        pairs = nearby_pairs(true_lines, predicted_lines)
    else:
        shared = np.intersect1d(true_lines.ids, predicted_lines.ids, assume_unique=True)
        pairs = pair_codes(shared, shared)
    f = f_measure(true_lines, predicted_lines, pairs)
    return FrameScore(measure_overlap(truth, predicted), true_lines.ids, predicted_lines.ids, pairs, f)
