"""Triple-S's circularity prior (Akiva et al. 2020, equations 7 to 9), with a gradient."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vos.segment.losses.blobs import label_blobs, whole_blobs

SECTORS = 12
_SQUARE = np.ones((3, 3), np.uint8)


def circularity_loss(logits: Tensor) -> Tensor:
    """A blob's longest radii less its shortest, over their mean, which is detached so that growing gains nothing.

    A radius is the root of the area in one sector round the centroid. Cells on the rim count by their probability.
    """
    blobs = label_blobs(logits)
    found = whole_blobs(blobs)
    if not found:
        return logits.sum() * 0
    places, sectors, cores = [], [], []
    for position, (picture, number, cells) in enumerate(found):
        blob = (blobs[picture] == number).view(np.uint8)
        rows, columns = np.nonzero(cv2.dilate(blob, _SQUARE))
        x, y = cells.mean(axis=0)
        turn = np.arctan2(rows - y, columns - x) / (2 * np.pi)
        sectors.append(position * SECTORS + np.rint(turn * SECTORS).astype(int) % SECTORS)
        places.append(np.ravel_multi_index((picture, rows, columns), blobs.shape))
        cores.append(cv2.erode(blob, _SQUARE)[rows, columns])
    place, sector, core = (
        torch.from_numpy(np.concatenate(part)).to(logits.device) for part in (places, sectors, cores)
    )
    filled = torch.where(core > 0, 1, logits.flatten().gather(0, place).sigmoid())
    areas = logits.new_full((len(found) * SECTORS,), 0.01).index_add(0, sector, filled)
    radii = areas.view(-1, SECTORS).sqrt().sort(dim=1).values
    spread = (radii[:, -SECTORS // 3 :] - radii[:, : SECTORS // 3]).mean(dim=1) / radii.mean(dim=1).detach()
    return F.huber_loss(spread, torch.zeros_like(spread))
