"""Triple-S's split loss and the paper's selective watershed (Akiva et al. 2020, section 4.2)."""

import numpy as np
import torch
from skimage.segmentation import watershed
from torch import Tensor
from torch.nn import functional as F

from vos.segment.losses.pixels import cross_entropy, dice_loss


def split_loss(logits: Tensor, regions: Tensor, points: Tensor) -> Tensor:
    """Fill each fruit's region, clear the background's and the lines where two fruit meet.

    `regions` holds an id for each fruit and 0 for background. Both are eroded: their rims are only guesses.
    """
    ids = regions[:, None].float()
    highest = F.max_pool2d(ids, 3, 1, 1)[:, 0]
    lowest = -F.max_pool2d(-ids, 3, 1, 1)[:, 0]
    meeting = (regions > 0) & (highest > regions)
    fruit = ((regions > 0) & (highest == lowest)) | (points > 0)
    known = fruit | meeting | (highest == 0)
    return cross_entropy(logits, fruit, known) + dice_loss(logits.sigmoid() * known, fruit)


def flood_prediction(logits: Tensor, points: Tensor) -> Tensor:
    """Regions as in the paper: the binary prediction is flooded from all points, and only the fruit's are kept."""
    regions = []
    for fruit, marks in zip((logits > 0).cpu().numpy(), points.cpu().numpy(), strict=True):
        markers = np.zeros(marks.shape, np.int32)
        markers[marks < 0] = 1
        markers[marks > 0] = 2 + np.arange((marks > 0).sum())
        regions.append(np.maximum(watershed(~fruit, markers) - 1, 0))
    return torch.from_numpy(np.stack(regions)).to(logits.device)
