"""Small operations on (B, C, h, w) feature maps, written for the channels-last layout that CPUs are quickest in."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


def unit(features: Tensor) -> Tensor:
    """Scale each cell to unit length."""
    cells = features.permute(0, 2, 3, 1)
    return (cells / torch.linalg.vector_norm(cells, dim=-1, keepdim=True).clamp_min(1e-6)).permute(0, 3, 1, 2)


def resize(features: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(features.shape[-2:]) == tuple(size):
        return features
    cells = features.contiguous(memory_format=torch.channels_last)
    with torch.autocast(features.device.type, enabled=False):
        return F.interpolate(cells, tuple(size), mode="bilinear")


def standardise(images: Tensor, mean: Tensor, std: Tensor) -> Tensor:
    """`(images - mean) / std`, as a BatchNorm, which is much quicker on three interleaved channels."""
    with torch.autocast(images.device.type, enabled=False):
        return F.batch_norm(images.to(mean.dtype), mean.flatten(), std.flatten().square(), eps=1e-12)


def colours(images: Tensor) -> Tensor:
    """RGB to brightness and three tints of order 1. The tints hardly change with exposure or shade."""
    brightness = images.float().mean(1, keepdim=True)
    return torch.cat([2 * brightness - 1, 4 * (images - brightness) / (brightness + 0.1)], 1)
