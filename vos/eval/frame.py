"""All that scoring keeps of one frame."""

from dataclasses import dataclass

import numpy as np

from vos.core.types import Mask
from vos.eval.boundary import Boundaries, f_measure, nearby_pairs
from vos.eval.overlap import Floats, Ints, Overlap, measure_overlap, pair_codes


@dataclass(frozen=True)
class FrameScore:
    overlap: Overlap
    truth_outlined: Ints
    """The ids that have a boundary."""
    predicted_outlined: Ints
    pairs: Ints
    """The codes of the pairs whose F was measured."""
    f: Floats


def score_frame(truth: Mask, predicted: Mask, *, all_pairs: bool) -> FrameScore:
    """Measure each object against the predicted one of the same id or, with `all_pairs`, against every one."""
    true_lines, predicted_lines = Boundaries(truth), Boundaries(predicted)
    if all_pairs:
        pairs = nearby_pairs(true_lines, predicted_lines)
    else:
        shared = np.intersect1d(true_lines.ids, predicted_lines.ids, assume_unique=True)
        pairs = pair_codes(shared, shared)
    f = f_measure(true_lines, predicted_lines, pairs)
    return FrameScore(measure_overlap(truth, predicted), true_lines.ids, predicted_lines.ids, pairs, f)
