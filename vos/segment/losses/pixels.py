"""Losses against a target for every cell."""

from torch import Tensor
from torch.nn import functional as F


def cross_entropy(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean; 0 where nothing has weight."""
    total = F.binary_cross_entropy_with_logits(logits, target.float(), weight.float(), reduction="sum")
    return total / weight.sum().clamp_min(1)


def dice_loss(probability: Tensor, target: Tensor) -> Tensor:
    """Milletari et al. 2016, over the whole batch, so that a crop without fruit is no special case."""
    return 1 - (2 * (probability * target).sum() + 1) / (probability.sum() + target.sum() + 1)
