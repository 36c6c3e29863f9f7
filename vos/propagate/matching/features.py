"""From a view's picture to the features that are matched."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
from vos.nn.encoders import Description, PyramidEncoder, describe, is_run, load_run
from vos.nn.layers import Branch, Layers, OwnNetwork
from vos.nn.maps import resize, unit
from vos.propagate.matching.labels import Labels

SAMPLES = 6000
TILE_CHANNELS = 64
"""The leading components are enough to tell where a tile was."""


def build_encoder(settings: PropagateSettings, network: nn.Module | None = None) -> PyramidEncoder:
    """The encoder that the settings name, or one that matches on a caller's `network` alone."""
    name = settings.encoder or settings.backbone
    if settings.architecture and not Path(name).is_file():
        raise VosError("is not a file of weights", "Give one as --encoder, or leave out --architecture.", path=name)
    if network is not None:
        own = OwnNetwork(network)
        encoder = PyramidEncoder(Description(branch=own.branch, colour=0), stride=settings.stride, main=own)
    elif is_run(name):
        encoder = load_run(name, stride=settings.stride)
    else:
        weights = Path(name) if Path(name).is_file() else None
        backbone = name if weights is None else settings.architecture or "resnet18"
        branch = Branch(backbone=backbone, layers=settings.layers, dilate=settings.dilate, unstride=settings.exact_crw)
        branch.trained_norm = settings.exact_dino
        encoder = PyramidEncoder(describe(branch), stride=settings.stride, main=Layers(branch, weights=weights))
    if settings.second_encoder:
        encoder.join(Branch(backbone=settings.second_encoder))
    return encoder


class Projection(NamedTuple):
    """One video's principal components, which make matching several times cheaper and remove what all cells share."""

    basis: Tensor
    """(C of all levels, C)."""
    centre: Tensor
    """(C,)."""

    @classmethod
    def fit(
        cls, levels: list[Tensor], size: tuple[int, int], labels: Labels, channels: int, whitening: float
    ) -> "Projection":
        """Each component is divided by its variance to the power `whitening`, so the largest do not decide alone."""
        cells = labels.balanced_sample(SAMPLES)
        places = torch.stack([(cells % size[1] + 0.5) / size[1], (cells // size[1] + 0.5) / size[0]], 1) * 2 - 1
        maps = [level.cpu().float() for level in levels]
        mean = torch.cat([each.mean((0, 2, 3)) for each in maps])
        read = partial(F.grid_sample, grid=places[None, None], padding_mode="border", align_corners=False)
        sample = torch.cat([read(each)[0, :, 0] for each in maps]).T - mean
        span = _leading_span(sample, 3 * channels // 2)
        variances, directions = torch.linalg.eigh(((within := sample @ span).T @ within).double())
        scales = (variances / variances[-1]).nan_to_num(1).clamp_min(1e-4) ** -whitening
        basis = span @ (directions * scales)[:, -channels:].float()
        return cls(basis.to(levels[0]), (mean @ basis).to(levels[0]))

    def __call__(self, levels: list[Tensor], size: tuple[int, int]) -> Tensor:
        """Projecting and resizing commute, so each level is projected while small, and added to the next finer."""
        parts = self.basis.split([level.shape[1] for level in levels])
        total = -self.centre[None, :, None, None]
        for shape in sorted({level.shape[-2:] for level in levels}):
            same = [number for number, level in enumerate(levels) if level.shape[-2:] == shape]
            cells = torch.cat([levels[number].permute(0, 2, 3, 1) for number in same], -1).flatten(0, 2)
            basis, below = torch.cat([parts[number] for number in same]), resize(total, shape).permute(0, 2, 3, 1)
            total = below.flatten(0, 2).addmm_(cells, basis).view_as(below).permute(0, 3, 1, 2)
        return unit(resize(total, size))


def _leading_span(sample: Tensor, count: int) -> Tensor:
    """Orthonormal columns that hold the sample's leading components (Halko et al. 2011).

    `torch.svd_lowrank` would draw from the caller's random numbers, so that no two runs agreed.
    """
    width = sample.shape[1]
    if width <= 4 * count:
        return torch.eye(width)
    span = torch.randn(width, count, generator=torch.Generator().manual_seed(0))
    for _ in range(2):
        span = torch.linalg.qr(sample.T @ (sample @ span)).Q
    return span


def describe_tiles(features: Tensor, tile: int, channels: int) -> Tensor:
    """(h', w', 4 channels) at every half tile: a tile's four quarters, in the last `channels` of the features."""
    quarters = F.avg_pool2d(features, tile // 2)[:, -channels:][0].permute(1, 2, 0)
    corners = quarters[:-1, :-1], quarters[:-1, 1:], quarters[1:, :-1], quarters[1:, 1:]
    return F.normalize(torch.cat(corners, -1), dim=-1)
