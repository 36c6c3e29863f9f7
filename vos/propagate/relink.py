"""Giving a freshly drawn mask the ids of the objects that are already followed."""

import numpy as np

from vos.core.errors import VosError
from vos.core.types import Mask
from vos.io.masks import MAX_ID
from vos.io.masks.ids import as_ids
from vos.propagate.plan import ids_in

_LEAST_IOU = 0.05  # Low, because a correction is drawn exactly where the tracker has drifted.


def relink(drawn: Mask, predicted: Mask, first_free: int) -> Mask:
    """Pair objects one to one, best overlap first. Drawn objects left over take new ids from `first_free` on."""
    both = (drawn > 0) & (predicted > 0)
    pairs, shared = np.unique(drawn[both].astype(np.int64) * (MAX_ID + 1) + predicted[both], return_counts=True)
    ours, theirs = np.divmod(pairs, MAX_ID + 1)
    iou = shared / (np.bincount(drawn.ravel())[ours] + np.bincount(predicted.ravel())[theirs] - shared)
    new_id = np.zeros(int(drawn.max()) + 1, np.int64)
    taken = set()
    for pair in np.argsort(-iou, kind="stable"):
        if iou[pair] >= _LEAST_IOU and not new_id[ours[pair]] and theirs[pair] not in taken:
            new_id[ours[pair]] = theirs[pair]
            taken.add(theirs[pair])
    fresh = [old for old in ids_in(drawn) if not new_id[old]]
    if first_free + len(fresh) > MAX_ID + 1:
        raise VosError(f"new objects would need ids above {MAX_ID}", "Number the first mask's objects from 1.")
    new_id[fresh] = first_free + np.arange(len(fresh))
    return as_ids(new_id[drawn])
