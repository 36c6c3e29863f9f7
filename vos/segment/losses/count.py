"""Triple-S's count loss (Akiva et al. 2020, equations 10 and 11), with a gradient."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vos.segment.losses.blobs import label_blobs


def count_loss(logits: Tensor, points: Tensor) -> Tensor:
    """The Huber loss between the numbers of blobs and of points.

    The value is the paper's. The gradient fades the blobs without a point when there are too many, and raises the
    points without a blob when there are too few.
    """
    blobs, marked = label_blobs(logits), (points > 0).cpu().numpy()
    excess = blobs.max(axis=(1, 2)) - marked.sum(axis=(1, 2))
    shares = np.zeros(blobs.shape, np.float32)
    for share, labels, marks, too_many in zip(shares, blobs, marked, excess > 0, strict=True):
        if too_many:
            weights = 1 / np.bincount(labels.ravel()).clip(1)
            weights[[0, *labels[marks]]] = 0
            share[:] = weights[labels]
        else:
            share[marks & (labels == 0)] = 1
    soft = (logits.sigmoid() * torch.from_numpy(shares).to(logits)).sum((1, 2))
    error = torch.from_numpy(excess).to(logits) + soft - soft.detach()
    return F.huber_loss(error, torch.zeros_like(error))
