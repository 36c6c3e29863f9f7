"""From matches to soft labels, and the checks that keep look-alikes from taking them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from einops import rearrange
from torch import Tensor

from vos.nn.matching import local_topk
from vos.propagate.matching.labels import Labels
from vos.propagate.matching.memory import Remembered, Sight
from vos.propagate.matching.tracks import Track
from vos.propagate.matching.view import TILE, View
from vos.propagate.matching.windows import Windows

STRAY = 0.3
"""A detached piece with less than this share of the main piece's weight is suspect."""
STRAY_KEPT = 0.5


def vote(sight: Sight, memory: Sequence[Remembered], windows: Windows, *, topk: int, temperature: float) -> Labels:
    """Each cell takes the labels of its best matches, weighted by a softmax of their similarity."""
    cells = torch.arange(len(sight.features), device=sight.features.device)
    if not len(windows.tiles):
        return Labels.empty(len(cells), cells.device)
    where = rearrange(cells, "(y a x b) -> (y x) (a b)", a=TILE, b=TILE, x=sight.view.columns // TILE)[windows.tiles]
    keys = torch.cat([kept.sight.features for kept in memory])
    scores, rows = local_topk(sight.features[where], keys, windows.candidates, k=topk, bias=windows.bias)
    ids, shares = (torch.cat(parts) for parts in zip(*(kept.labels for kept in memory), strict=True))
    touched = (shares.sum(1) > 0)[rows].any(-1)  # Most cells match only background.
    rows, weights = rows[touched], (scores[touched] / temperature).softmax(-1).nan_to_num()
    votes = (shares[rows] * weights[..., None]).flatten(1)
    return Labels.tally(len(cells), where[touched], ids[rows].flatten(1), votes)


def confine(labels: Labels, view: View, tracks: Mapping[int, Track]) -> None:
    """Clear each object's label wherever it cannot have gone."""
    cell, device = float(view.cell.max()), labels.ids.device
    bounds = np.zeros((max(tracks) + 1, 4), np.float32)
    for object_id, track in tracks.items():
        bounds[object_id] = track.box + track.reach(cell) * np.array([-1, -1, 1, 1])
    where = labels.occupied()
    allowed = torch.from_numpy(bounds).to(device)[labels.ids[where]]  # (n, SLOTS, 4)
    places: Tensor = torch.from_numpy(view.centres()).float().to(device)[where, None]
    labels.shares[where] *= ((places >= allowed[..., :2]) & (places <= allowed[..., 2:])).all(-1)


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
