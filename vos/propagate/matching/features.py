"""From a view's picture to the features that are matched."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
from vos.nn.encoders import Description, PyramidEncoder, describe, is_run, joined, load_run
from vos.nn.layers import Branch, Layers, OwnNetwork
from vos.nn.maps import resize, unit
from vos.propagate.matching.labels import Labels

SECOND_WEIGHT = 1.5
SAMPLES = 6000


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
        encoder.join(Branch(backbone=settings.second_encoder, weight=SECOND_WEIGHT))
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
        cells = joined(levels, size)[0].flatten(1).T
        sample = cells[labels.balanced_sample(SAMPLES)].cpu().float()
        mean = cells.float().mean(0).cpu()
        sample -= mean
        span = _leading_span(sample, 2 * channels)
        variances, directions = torch.linalg.eigh(((within := sample @ span).T @ within).double())
        scales = (variances / variances[-1]).nan_to_num(1).clamp_min(1e-4) ** -whitening
        basis = span @ (directions * scales)[:, -channels:].float()
        return cls(basis.to(cells), (mean @ basis).to(cells))

    def __call__(self, levels: list[Tensor], size: tuple[int, int]) -> Tensor:
        """Projecting and resizing commute, so each level is projected while small, and added to the next finer."""
        parts = self.basis.split([level.shape[1] for level in levels])
        total = -self.centre[None, :, None, None]
        for level, part in sorted(zip(levels, parts, strict=True), key=lambda pair: pair[0].shape[-1]):
            projected = (level.permute(0, 2, 3, 1) @ part).permute(0, 3, 1, 2)
            total = projected.add_(resize(total, level.shape[-2:]) if total.shape[-1] > 1 else total)
        return unit(resize(total, size))


def _leading_span(sample: Tensor, count: int) -> Tensor:
    """Orthonormal columns that hold the sample's leading components (Halko et al. 2011)."""
    width = sample.shape[1]
    if width <= 4 * count:
        return torch.eye(width)
    span = torch.randn(width, count, generator=torch.Generator().manual_seed(0))
    for _ in range(2):
        span = torch.linalg.qr(sample.T @ (sample @ span)).Q
    return span


def describe_tiles(features: Tensor, tile: int) -> Tensor:
    """(1, C, h, w) to (h', w', 4C): the four quarters of a tile's worth of cells, at every half tile."""
    quarters = F.avg_pool2d(features, tile // 2)[0].permute(1, 2, 0)
    corners = quarters[:-1, :-1], quarters[:-1, 1:], quarters[1:, :-1], quarters[1:, 1:]
    return F.normalize(torch.cat(corners, -1), dim=-1)
