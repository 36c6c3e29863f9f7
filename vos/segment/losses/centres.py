"""The outputs that tell fruit apart, after Panoptic-DeepLab (Cheng et al. 2020)."""

from torch import Tensor
from torch.nn import functional as F


def centre_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy against a peak at every fruit, less its floor, for each unit of the peaks' mass."""
    floor = F.binary_cross_entropy_with_logits(target.logit(1e-6), target, reduction="sum")
    total = F.binary_cross_entropy_with_logits(logits, target, reduction="sum")
    return (total - floor) / target.sum().clamp_min(target.numel() / 200)


def offset_loss(offsets: Tensor, target: Tensor, fruit: Tensor) -> Tensor:
    """The mean error of the (B, 2, h, w) offsets, on the cells that show fruit."""
    return ((offsets - target).abs().sum(dim=1) * fruit).sum() / fruit.sum().clamp_min(1)
