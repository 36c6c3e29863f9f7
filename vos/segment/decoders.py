"""The four decoders of the citrus paper. Each maps encoder features, keyed by stride, to one feature map."""

import math
from collections.abc import Mapping

import torch
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3Decoder
from segmentation_models_pytorch.decoders.pspnet.decoder import PSPDecoder
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoderBlock
from torch import Tensor, nn
from torch.nn import functional as F

Levels = Mapping[int, Tensor]
Size = tuple[int, int]


class Decoder(nn.Module):
    """Built from each stride's channels, the narrowest layer's width and the side of the training crops."""

    channels: int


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


class DeepLabV3(_Context):
    """Chen et al. 2017, with the rates (12, 24 and 36 on crops of 512) scaled to the crop."""

    def __init__(self, channels: Mapping[int, int], width: int, crop: int) -> None:
        super().__init__()
        self.channels = 4 * width
        rates = [round(rate * crop / 512) for rate in (12, 24, 36)]
        self.context = context = DeepLabV3Decoder(_stacked(channels), self.channels, rates, False, 0.1)
        context.aspp.convs[-1][0] = _window(crop, 1)


DECODERS = {"unet": UNet, "fcn": FCN, "pspnet": PSPNet, "deeplabv3": DeepLabV3}


def _window(crop: int, bins: int) -> nn.Module:
    # Bins that grew with the picture would show a photo's pixels a context never seen in training, and seams in tiles.
    return nn.AvgPool2d(math.ceil(crop / 8 / bins), ceil_mode=True)


def _stacked(channels: Mapping[int, int]) -> int:
    return sum(count for stride, count in channels.items() if stride >= 8)


def _cells(size: Size, stride: int) -> Size:
    return math.ceil(size[0] / stride), math.ceil(size[1] / stride)
