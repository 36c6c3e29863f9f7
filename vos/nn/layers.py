"""Some layers of one timm backbone, convolutional or transformer, as feature maps."""

import zlib
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import timm
import torch
from pydantic import BaseModel
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.errors import VosError
from vos.core.settings.base import LIGHT_BACKBONE
from vos.nn.backbones import architecture, load_backbone, load_own_weights
from vos.nn.device import Compute
from vos.nn.maps import standardise
from vos.nn.runtime import quickened

_LATEST_EXPORT: dict[object, Callable[[Tensor], Any]] = {}
"""A cache of one: an export takes a second, and a program may make a tracker for each video."""


class Branch(BaseModel):
    """Which layers of which backbone."""

    backbone: str
    layers: tuple[int, ...] | None = None
    """timm's feature stages, or a transformer's blocks. By default strides 4 to 16 (to 32 of the default backbone),
    or the block at three quarters of the depth."""
    dilate: bool = False
    """Stop at stride 8 and dilate instead."""
    unstride: bool = False
    """Stop at stride 8 by dropping the later strides, with no dilation, as CRW does. It overrules `dilate`."""
    trained_norm: bool = False
    """Give a transformer's blocks its own last LayerNorm, as DINO does, and not a plain one."""
    weight: float = 1.0
    """The branch's share of the similarity, which its layers divide equally."""


class Layers(nn.Module):
    """(B, 3, H, W) RGB in [0, 1] to one map a layer.

    The weights are timm's, those of the state dict in the file `weights`, or without `pretrained` random.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, branch: Branch, *, pretrained: bool = True, weights: Path | None = None) -> None:
        super().__init__()
        name = architecture(branch.backbone)
        layers, self.patch = _choose(name, branch)
        options: dict[str, Any] = {"features_only": True, "out_indices": layers}
        if self.patch > 1:
            options["dynamic_img_size"] = True
        elif branch.dilate or branch.unstride:
            options["output_stride"] = 8

        def build(**options: Any) -> Any:
            if weights is not None:
                return load_own_weights(name, weights, **options)
            return load_backbone(branch.backbone, **options) if pretrained else timm.create_model(name, **options)

        network = build(**options)
        if branch.unstride:
            _undilate(network)
        if self.patch > 1:
            plain = nn.LayerNorm(network.model.embed_dim, elementwise_affine=False)
            network.norm, network.model.norm = True, build(num_classes=0).norm if branch.trained_norm else plain
        self.branch = branch.model_copy(update={"backbone": name, "layers": layers})
        self.network = network
        self._exported: Callable[[Tensor], Any] | None = None
        self.fits_statistics = False
        """Whether BatchNorm updates its statistics in training, which random weights need."""
        self.channels: list[int] = network.feature_info.channels()
        inputs = timm.models.get_pretrained_cfg(name)
        self.register_buffer("mean", torch.tensor(inputs.mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(inputs.std).view(3, 1, 1), persistent=False)

    def train(self, mode: bool = True) -> Self:
        """BatchNorm keeps pretrained statistics: a few crops of one orchard would give worse ones."""
        return super().train(mode and self.fits_statistics)

    def forward(self, images: Tensor) -> list[Tensor]:
        if self.patch > 1:
            size = [max(1, round(side / self.patch)) * self.patch for side in images.shape[-2:]]
            images = F.interpolate(images, size, mode="bilinear")
        if self._exported is not None and len(images) == 1:
            return [level.to(self.mean.dtype, memory_format=torch.channels_last) for level in self._exported(images)]
        return list(self.network(standardise(images, self.mean, self.std)))

    def export(self, compute: Compute) -> None:
        """From now on run the present weights under ONNX Runtime, where that is quicker than torch on `compute`."""
        is_light = any(isinstance(layer, nn.Conv2d) and layer.groups > 1 for layer in self.modules())
        suits = compute.device.type == "cpu" and self.patch == 1 and (is_light or compute.dtype == torch.float32)
        if not suits or self._exported is not None:
            return
        weights = save({name: value.contiguous() for name, value in self.float().eval().state_dict().items()})
        key = self.branch.model_dump_json(), torch.get_num_threads(), zlib.crc32(weights)
        if key not in _LATEST_EXPORT and (exported := quickened(self)) is not self:
            _LATEST_EXPORT.clear()
            _LATEST_EXPORT[key] = exported
        self._exported = _LATEST_EXPORT.get(key)


class OwnNetwork(nn.Module):
    """A copy of a caller's network, which maps (B, 3, H, W) RGB in [0, 1] to one (B, C, h, w) map or a list of them."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = deepcopy(network)
        self.branch = Branch(backbone=type(network).__name__)

    def forward(self, images: Tensor) -> list[Tensor]:
        found = self.network(images.to(next(self.network.parameters(), images).dtype))
        maps = list(found) if isinstance(found, list | tuple) else [found]
        if not maps or not all(isinstance(level, Tensor) and level.ndim == 4 for level in maps):
            remedy = "Return (B, C, h, w), or a list of such maps; with timm, pass features_only=True."
            raise VosError(f"the encoder {self.branch.backbone} returns no feature maps", remedy)
        return maps


def _undilate(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.dilation != (1, 1):
            layer.dilation, layer.padding = (1, 1), (layer.kernel_size[0] // 2, layer.kernel_size[1] // 2)


def _choose(name: str, branch: Branch) -> tuple[tuple[int, ...], int]:
    """The layers' positions, and the patch size (1 for a convolutional network)."""
    with torch.device("meta"):
        skeleton = timm.create_model(name)
    strides = [stage["reduction"] for stage in getattr(skeleton, "feature_info", ())]
    is_plain = isinstance(skeleton, timm.models.VisionTransformer)
    if not strides or not (is_plain or len(set(strides)) > 2):
        raise VosError(f"'{name}' gives no feature maps of any size", "Use a convolutional network or a plain ViT.")
    coarsest = 32 if name == LIGHT_BACKBONE else 16  # Its last stage is worth 0.7 J&F, and costs little.
    usual = [round(0.75 * len(strides)) - 1] if is_plain else [i for i, s in enumerate(strides) if 4 <= s <= coarsest]
    layers = branch.layers or usual
    if not all(-len(strides) <= layer < len(strides) for layer in layers):
        raise VosError(f"'{name}' has no layer among {list(layers)}", f"Give layers from 0 to {len(strides) - 1}.")
    return tuple(sorted({layer % len(strides) for layer in layers})), strides[0] if is_plain else 1
