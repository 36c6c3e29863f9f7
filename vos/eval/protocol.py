"""Which objects of a sequence are scored, against which predicted ids, and on which frames."""

from collections.abc import Sequence

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings
from vos.eval.matching import match_official, match_visible
from vos.eval.overlap import FrameScore, Ints, ids_in
from vos.eval.result import ObjectScore
from vos.eval.series import j_and_f, visibility
from vos.io.masks.ids import Decoded

MAX_PROPOSALS = 20
"""In the official unsupervised task."""
_LARGEST_DAVIS_ID = 254


def score_objects(
    name: str, first_mask: Decoded, frames: Sequence[FrameScore], settings: EvalSettings
) -> list[ObjectScore]:
    """Score the objects of sequence `name`, given its first true mask and its scored frames."""
    first = ids_in(first_mask.ids)
    if settings.foreground:
        truth_ids = predicted_ids = np.ones(1, np.int64)
    elif settings.late_objects:
        truth_ids, predicted_ids = _with_late_objects(first, frames, settings)
    else:
        truth_ids, predicted_ids = _official(
            name, _up_to_largest(first) if first_mask.numbered else first, frames, settings
        )
    j, f = j_and_f(frames, truth_ids, predicted_ids)
    visible = visibility(frames, truth_ids)
    counted = visible if settings.visible else np.ones_like(visible)
    if settings.late_objects and not settings.foreground:
        counted = counted & (np.isin(truth_ids, first)[:, None] | np.logical_or.accumulate(visible, axis=1))
    j[~counted] = f[~counted] = np.nan
    by_proposal = settings.task == "unsupervised" and not settings.late_objects
    numbers = range(1, len(truth_ids) + 1) if by_proposal else truth_ids.tolist()
    return [
        ObjectScore(
            name, f"{name}_{number}", int(truth_ids[row]), int(predicted_ids[row]), j[row], f[row], visible[row]
        )
        for row, number in enumerate(numbers)
        if counted[row].any()
    ]


def _up_to_largest(ids: Ints) -> Ints:
    """DAVIS takes all ids from 1 to the largest to be objects. Past its range, that would invent thousands."""
    return ids if ids.max(initial=0) > _LARGEST_DAVIS_ID else np.arange(1, ids.max(initial=0) + 1)


def _official(name: str, truth_ids: Ints, frames: Sequence[FrameScore], settings: EvalSettings) -> tuple[Ints, Ints]:
    if not len(truth_ids):
        remedy = "Add --late-objects to score those that appear later, or --foreground to score all as one."
        raise VosError(f"the first true mask of '{name}' holds no object", remedy)
    predicted = np.unique(np.concatenate([frame.overlap.predicted_ids for frame in frames]))
    semi_supervised = settings.task == "semi-supervised"
    limit = truth_ids.max() if semi_supervised else MAX_PROPOSALS
    if predicted.max(initial=0) > limit:
        rule = "its first true mask stops" if semi_supervised else "the unsupervised task stops"
        remedy = "Add --late-objects to match further ids to the true objects"
        remedy += " (with --task unsupervised if the first mask was not given)" if semi_supervised else ""
        remedy += ", or --foreground to score all as one."
        raise VosError(f"the results for '{name}' hold id {predicted.max()}, but {rule} at {limit}", remedy)
    return (truth_ids, truth_ids) if semi_supervised else match_official(frames, truth_ids, _up_to_largest(predicted))


def _with_late_objects(first: Ints, frames: Sequence[FrameScore], settings: EvalSettings) -> tuple[Ints, Ints]:
    truth_ids = np.unique(np.concatenate([first, *(frame.overlap.truth_ids for frame in frames)]))
    given = first if settings.task == "semi-supervised" else first[:0]
    is_free = ~np.isin(truth_ids, given)
    predicted_ids = truth_ids.copy()
    predicted_ids[is_free] = match_visible(frames, truth_ids[is_free], given)
    return truth_ids, predicted_ids
