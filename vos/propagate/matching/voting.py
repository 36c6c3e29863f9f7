"""From matches to soft labels, and the checks that keep look-alikes from taking them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vos.nn.matching import local_topk
from vos.propagate.matching.labels import Labels
from vos.propagate.matching.memory import Encoded, MemoryFrame
from vos.propagate.matching.reach import reach
from vos.propagate.matching.view import View
from vos.propagate.matching.windows import Windows
from vos.vision.boxes import grown
from vos.vision.estimates import Estimates

LEAST_USAGE = 0.3
"""Added to how much each remembered cell is matched, so that a rare match does not win for being rare."""
NOVEL = 0.45
"""The similarity of a vote that background always has. Without it, what comes into view takes a label by chance."""
FAINTEST = 0.3
"""An object whose likeliest cell has less than this is taken to be hidden."""
STRAY = 0.3
"""A detached piece with less than this share of the main piece's weight is suspect."""
STRAY_KEPT = 0.5


def vote(
    encoded: Encoded,
    memory: Sequence[MemoryFrame],
    windows: Windows,
    *,
    topk: int,
    temperature: float,
    plain: bool = False,
) -> Labels:
    """Each cell takes the labels of its best matches, weighted by a softmax of their similarity.

    Unless the vote is `plain`, as in the published protocols, a remembered cell that many cells match has less say in
    each, so that regions keep their area; and a cell that is like nothing remembered is background.
    """
    cells, where = len(encoded.features), windows.cells
    if not len(where):
        return Labels.empty(cells, where.device)
    keys = torch.cat([kept.encoded.features for kept in memory])
    scores, rows = local_topk(encoded.features[where], keys, windows.candidates, k=topk, bias=windows.bias)
    ids, shares = (torch.cat(parts) for parts in zip(*(kept.labels for kept in memory), strict=True))
    weights = (scores / temperature).softmax(-1).nan_to_num_()
    if not plain:
        usage = weights.new_zeros(len(keys)).index_add_(0, rows.flatten(), weights.flatten())
        weights = F.normalize(weights / (usage[rows] + LEAST_USAGE), p=1, dim=-1)
        weights *= ((scores / temperature).logsumexp(-1, keepdim=True) - NOVEL / temperature).sigmoid()
    touched = (shares.sum(1) > 0)[rows].any(-1) & (where >= 0)  # Most cells match only background.
    rows, weights = rows[touched], weights[touched]
    votes = (shares[rows] * weights[..., None]).flatten(1)
    return Labels.tally(cells, where[touched], ids[rows].flatten(1), votes)


def confine(labels: Labels, view: View, estimates: Estimates) -> None:
    """Clear each object's label wherever it cannot have gone."""
    cell, device = float(view.cell.max()), labels.ids.device
    bounds = np.full((max(estimates["id"].max(), int(labels.ids.max())) + 1, 4), -1, np.float32)
    bounds[estimates["id"]] = grown(estimates["box"], reach(estimates, cell))
    where = labels.occupied()
    allowed = torch.from_numpy(bounds).to(device)[labels.ids[where]]  # (n, SLOTS, 4)
    places: Tensor = torch.from_numpy(view.centres()).float().to(device)[where, None]
    labels.shares[where] *= ((places >= allowed[..., :2]) & (places <= allowed[..., 2:])).all(-1)


def restore_peaks(labels: Labels) -> None:
    """Stretch each object's shares to a peak of 1. Each vote blurs them, and a thin object would fade away."""
    peaks = labels.shares.new_zeros(int(labels.ids.max()) + 1)
    peaks.scatter_reduce_(0, labels.ids.flatten(), labels.shares.flatten(), "amax")
    labels.shares.div_(torch.where(peaks > FAINTEST, peaks, 1)[labels.ids])
    labels.shares.div_(labels.shares.sum(1, keepdim=True).clamp_min(1))


def fade_strays(labels: Labels, view: View) -> None:
    """Weaken the small pieces that an object leaves on the background, which would match themselves for ever."""
    stray = np.zeros((view.rows, view.columns), np.int64)
    for object_id, cells, share in labels.maps(view):
        count, pieces = cv2.connectedComponents(cv2.dilate((share > 0.3).view(np.uint8), np.ones((5, 5), np.uint8)))
        if count > 2:
            weights = np.bincount(pieces.ravel(), share.ravel())[1:]
            stray[cells][np.r_[False, weights < STRAY * weights.max()][pieces]] = object_id
    if stray.any():
        labels.shares[labels.ids == torch.from_numpy(stray).view(-1, 1).to(labels.ids.device)] *= STRAY_KEPT
