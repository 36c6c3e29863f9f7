"""The outputs that tell fruit apart, after Panoptic-DeepLab (Cheng et al. 2020)."""

from torch import Tensor
from torch.nn import functional as F


def centre_loss(logits: Tensor, target: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy against the centre heat map, less the target's entropy, divided by the target's sum."""
    floor = F.binary_cross_entropy_with_logits(target.logit(1e-6), target, known, reduction="sum")
    total = F.binary_cross_entropy_with_logits(logits, target, known, reduction="sum")
    return (total - floor) / target.sum().clamp_min(target.numel() / 200)


def regression_loss(found: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The mean absolute error of (B, C, h, w) outputs, summed over C and weighted by cell."""
    return ((found - target).abs().sum(dim=1) * weight).sum() / weight.sum().clamp_min(1)


def class_loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy of (B, classes, h, w) logits, weighted by cell. A target of -1 has no class."""
    each = F.cross_entropy(logits, target.long(), reduction="none", ignore_index=-1)
    return (each * weight).sum() / weight.sum().clamp_min(1)
