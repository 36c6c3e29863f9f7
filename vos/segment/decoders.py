"""A light decoder, and the citrus paper's four. Each maps encoder features, keyed by stride, to one feature map."""

import math
from collections.abc import Mapping

import torch
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3Decoder
from segmentation_models_pytorch.decoders.pspnet.decoder import PSPDecoder
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoderBlock
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.types import Size

Levels = Mapping[int, Tensor]


class Decoder(nn.Module):
    """Built from each stride's channels, the narrowest layer's width and the side of the training crops."""

    channels: int
    head_kernel = 3


class FPN(Decoder):
    """A feature pyramid (Lin et al. 2017) that narrows on its way down to stride 4, so each level costs the same."""

    head_kernel = 1

    def __init__(self, channels: Mapping[int, int], width: int, crop: int) -> None:
        super().__init__()
        self.strides = [stride for stride in (32, 16, 8, 4) if stride <= max(channels)]
        self.skips, self.blocks = nn.ModuleDict(), nn.ModuleDict()
        self.channels = min(channels[max(channels)], 4 * width)
        for stride in self.strides:
            if stride in channels:
                self.skips[str(stride)] = nn.Conv2d(channels[stride], self.channels, 1)
            narrower = width * max(1, stride // 8)
            self.blocks[str(stride)] = Conv2dReLU(self.channels, narrower, 3, padding=1)
            self.channels = narrower
        self.finest = nn.Conv2d(channels[2], width, 2, stride=2) if 2 in channels else None
        self.last = Conv2dReLU(width, width, 3, padding=1)

    def forward(self, levels: Levels, size: Size) -> Tensor:
        top = self.strides[0]
        features = self.blocks[str(top)](self.skips[str(top)](levels[top]))
        for stride in self.strides[1:]:
            skip = levels.get(stride)
            features = F.interpolate(features, _cells(size, stride) if skip is None else skip.shape[-2:])
            features = self.blocks[str(stride)](features if skip is None else features + self.skips[str(stride)](skip))
        return self.last(features if self.finest is None else features + self.finest(levels[2]))


class UNet(Decoder):
    """Ronneberger et al. 2015, ending at stride 2: the last stage would cost a quarter of the time."""

    def __init__(self, channels: Mapping[int, int], width: int, crop: int) -> None:
        super().__init__()
        self.strides = [stride for stride in (16, 8, 4, 2) if stride < max(channels)]
        self.blocks = nn.ModuleList()
        self.channels = channels[max(channels)]
        for stride in self.strides:
            self.blocks.append(UnetDecoderBlock(self.channels, channels.get(stride, 0), width * stride // 2))
            self.channels = width * stride // 2

    def forward(self, levels: Levels, size: Size) -> Tensor:
        features = levels[max(levels)]
        for stride, block in zip(self.strides, self.blocks, strict=True):
            skip = levels.get(stride)
            features = block(features, *(_cells(size, stride) if skip is None else skip.shape[-2:]), skip)
        return features


class FCN(Decoder):
    """FCN-8s of Long et al. 2015: a convolutional head on the deepest level, plus linear skips down to stride 8."""

    def __init__(self, channels: Mapping[int, int], width: int, crop: int) -> None:
        super().__init__()
        self.channels = 4 * width
        self.head = Conv2dReLU(channels[max(channels)], self.channels, 3, padding=1)
        self.strides = [stride for stride in (16, 8) if stride in channels and stride < max(channels)]
        self.skips = nn.ModuleList(nn.Conv2d(channels[stride], self.channels, 1) for stride in self.strides)

    def forward(self, levels: Levels, size: Size) -> Tensor:
        features = self.head(levels[max(levels)])
        for stride, skip in zip(self.strides, self.skips, strict=True):
            features = skip(levels[stride]) + F.interpolate(features, levels[stride].shape[-2:], mode="bilinear")
        return features


class _Context(Decoder):
    """A context module on every level from stride 8 down, stacked at stride 8. A dilated encoder has just one."""

    context: nn.Module

    def forward(self, levels: Levels, size: Size) -> Tensor:
        deep = [level for stride, level in levels.items() if stride >= 8]
        return self.context([torch.cat([F.interpolate(x, _cells(size, 8), mode="bilinear") for x in deep], dim=1)])


class PSPNet(_Context):
    """Zhao et al. 2017."""

    def __init__(self, channels: Mapping[int, int], width: int, crop: int) -> None:
        super().__init__()
        self.channels = 8 * width
        self.context = context = PSPDecoder([_stacked(channels)], out_channels=self.channels)
        for block in context.psp.blocks:
            block.pool[0] = _window(crop, block.pool_size)
        context.psp.blocks = nn.ModuleList(_Bins(block.pool) for block in context.psp.blocks)


class _Bins(nn.Module):
    """One level of the pyramid. The library's own goes back to adaptive pooling when it is exported."""

    def __init__(self, pool: nn.Module) -> None:
        super().__init__()
        self.pool = pool

    def forward(self, features: Tensor) -> Tensor:
        return F.interpolate(self.pool(features), features.shape[-2:], mode="bilinear", align_corners=True)


class DeepLabV3(_Context):
    """Chen et al. 2017, with the rates (12, 24 and 36 on crops of 512) scaled to the crop."""

    def __init__(self, channels: Mapping[int, int], width: int, crop: int) -> None:
        super().__init__()
        self.channels = 4 * width
        rates = [round(rate * crop / 512) for rate in (12, 24, 36)]
        self.context = context = DeepLabV3Decoder(_stacked(channels), self.channels, rates, False, 0.1)
        context.aspp.convs[-1][0] = _window(crop, 1)


DECODERS = {"fpn": FPN, "unet": UNet, "fcn": FCN, "pspnet": PSPNet, "deeplabv3": DeepLabV3}


def _window(crop: int, bins: int) -> nn.Module:
    # A fixed window: adaptive pooling would give large photos a context never seen in training, and tiles seams.
    return nn.AvgPool2d(math.ceil(crop / 8 / bins), ceil_mode=True)


def _stacked(channels: Mapping[int, int]) -> int:
    return sum(count for stride, count in channels.items() if stride >= 8)


def _cells(size: Size, stride: int) -> Size:
    return (size[0] + stride - 1) // stride, (size[1] + stride - 1) // stride  # Ceiling division, as ONNX traces it.
