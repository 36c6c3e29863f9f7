"""The frame network: a timm encoder, a decoder, and output maps at half resolution."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import timm
import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.errors import VosError
from vos.core.settings.segment import Network
from vos.nn.backbones import architecture, drop_unused_stages, freeze_layers, load_backbone
from vos.nn.maps import standardise
from vos.nn.runtime import quickened
from vos.segment.decoders import DECODERS

CELL = 2
"""The side of an output cell, in pixels."""
OFFSET_UNIT = 8
"""Offsets come out in units of this many cells, which keeps them near 1."""
FRUIT, CENTRE, OFFSET, SIZE, CLASSES = 0, 1, slice(2, 4), 4, slice(5, None)
"""The output channels: two logits, the (x, y) from a cell to its fruit's centre, the logarithm of that fruit's width
in typical widths, and a logit for each class."""


class Architecture(BaseModel, frozen=True):
    """All that is needed to rebuild a network. `TrainSettings` describes the fields."""

    network: Network
    encoder: str
    stride: int = Field(ge=8, le=32)
    dilated: bool
    width: int = Field(ge=4, le=512)
    crop: int = Field(ge=64, le=2048)
    sizes: bool = False
    """Whether there is a `SIZE` output."""
    classes: tuple[str, ...] = ()
    """Their names, if there are several."""


class FrameNetwork(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, shape: Architecture, *, pretrained: str | None = None) -> None:
        """`pretrained` is the name or folder of the encoder's starting weights."""
        super().__init__()
        self._crop, self._frozen_norm = shape.crop, False
        name = architecture(shape.encoder)
        source = timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
        self.fixed_size = shape.crop if source.fixed_input_size else None
        """The only side that the encoder takes, as with most transformers."""
        options: dict[str, Any] = {"features_only": True, "img_size": self.fixed_size}
        try:
            stages = timm.create_model(name, **options).feature_info
            kept = [i for i, step in zip(stages.out_indices, stages.reduction(), strict=True) if step <= shape.stride]
            options |= {"out_indices": kept, "output_stride": 8 if shape.dilated else None}
            self.encoder = load_backbone(pretrained, **options) if pretrained else timm.create_model(name, **options)
            info: Any = self.encoder.feature_info
            drop_unused_stages(self.encoder)
            self.strides = [2 ** round(math.log2(step)) for step in info.reduction()]
            channels = dict(zip(self.strides, info.channels(), strict=True))
            self.decoder = DECODERS[shape.network](channels, shape.width, shape.crop)
        except (RuntimeError, TypeError, ValueError, AssertionError) as error:
            remedy = "Try --stride 32, --no-dilated or a --crop that it takes, or choose another --encoder."
            raise VosError(f"'{name}' gives no feature maps with these settings ({error})", remedy) from error
        outputs, kernel = 4 + shape.sizes + len(shape.classes), self.decoder.head_kernel
        self.head = nn.Conv2d(self.decoder.channels, outputs, kernel, padding=kernel // 2)
        # The biases start at low priors for fruit and centres, which saves about a hundred steps.
        self.head.bias = nn.Parameter(torch.tensor([-2.0, -4.0] + [0.0] * (outputs - 2)))
        self.detail = nn.Conv2d(self.decoder.channels, 4, 1) if shape.network == "fpn" else None
        """Sharpens the fruit's outline: a correction for each of the four cells of a feature at stride 4."""
        self.register_buffer("mean", torch.tensor(source.mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(source.std).view(3, 1, 1))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)

    def freeze(self, stride: int) -> None:
        """Keep the encoder's layers up to `stride`, its depthwise filters and its BatchNorm statistics as they are."""
        freeze_layers(self.encoder, stride, self._crop)
        self._frozen_norm = True

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.train(mode and not self._frozen_norm)
        return self

    @cached_property
    def exported(self) -> Callable[[Tensor], Tensor]:
        """The network under ONNX Runtime, or itself if that fails. The weights are those at first use."""
        return quickened(self, self.fixed_size)

    def _levels(self, images: Tensor) -> list[Tensor]:
        """The encoder's (B, C, h, w) features of (B, 3, H, W) RGB in [0, 1], one for each of `strides`."""
        levels = list(self.encoder(standardise(images, self.mean, self.std)))
        is_last = getattr(self.encoder, "output_fmt", None) == "NHWC"
        return [level.permute(0, 3, 1, 2) for level in levels] if is_last else levels

    def forward(self, images: Tensor) -> Tensor:
        """Map (B, 3, H, W) RGB in [0, 1] to (B, C, H / 2, W / 2)."""
        height, width = images.shape[-2:]
        features = self.decoder(dict(zip(self.strides, self._levels(images), strict=True)), (height, width))
        maps = F.interpolate(self.head(features).float(), (height // CELL, width // CELL), mode="bilinear")
        if self.detail is None:
            return maps
        return torch.cat([maps[:, :CENTRE] + F.pixel_shuffle(self.detail(features), 2), maps[:, CENTRE:]], dim=1)
