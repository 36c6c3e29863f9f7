"""Triple-S's convexity prior (Akiva et al. 2020, equations 4 to 6), with a gradient."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vos.segment.losses.blobs import label_blobs, whole_blobs


def convexity_loss(logits: Tensor) -> Tensor:
    """A blob's area is taken as the probability summed over its convex hull, so descent fills its dents."""
    blobs = label_blobs(logits)
    found = whole_blobs(blobs)
    if not found:
        return logits.sum() * 0
    hulls = np.zeros((len(found), *blobs.shape[1:]), np.uint8)
    for hull, (_, _, cells) in zip(hulls, found, strict=True):
        cv2.fillConvexPoly(hull, cv2.convexHull(cells), 1)
    inside = torch.from_numpy(hulls).to(logits)
    convexity = (logits.sigmoid()[[picture for picture, _, _ in found]] * inside).sum((1, 2)) / inside.sum((1, 2))
    return F.huber_loss(convexity, torch.ones_like(convexity))
