"""Some layers of one timm backbone, convolutional or transformer, as feature maps."""

from typing import Any, Self

import timm
import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.errors import VosError
from vos.nn.backbones import architecture, load_backbone
from vos.nn.maps import standardise


class Branch(BaseModel):
    """Which layers of which backbone."""

    backbone: str
    layers: tuple[int, ...] | None = None
    """timm's feature stages, or a transformer's blocks. By default strides 4 to 16, or the block at three quarters."""
    dilate: bool = False
    """Stop at stride 8 and dilate instead."""
    weight: float = 1.0
    """The branch's share of the similarity, which its layers divide equally."""


class Layers(nn.Module):
    """(B, 3, H, W) RGB in [0, 1] to one map a layer. Without `pretrained`, the caller loads the weights."""

    mean: Tensor
    std: Tensor

    def __init__(self, branch: Branch, *, pretrained: bool = True) -> None:
        super().__init__()
        name = architecture(branch.backbone)
        layers, self.patch = _choose(name, branch)
        options: dict[str, Any] = {"features_only": True, "out_indices": layers}
        if self.patch > 1:
            options["dynamic_img_size"] = True
        elif branch.dilate:
            options["output_stride"] = 8
        network: Any = load_backbone(branch.backbone, **options) if pretrained else timm.create_model(name, **options)
        if self.patch > 1:
            network.norm = True  # A plain LayerNorm, since the trained one belongs to the last block.
            network.model.norm = nn.LayerNorm(network.model.embed_dim, elementwise_affine=False)
        self.branch = branch.model_copy(update={"backbone": name, "layers": layers})
        self.network = network
        self.channels: list[int] = network.feature_info.channels()
        inputs = timm.models.get_pretrained_cfg(name)
        self.register_buffer("mean", torch.tensor(inputs.mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(inputs.std).view(3, 1, 1), persistent=False)

    def train(self, mode: bool = True) -> Self:
        """BatchNorm keeps its pretrained statistics: a few crops of one orchard would give worse ones."""
        return super().train(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        size = [max(1, round(side / self.patch)) * self.patch for side in images.shape[-2:]]
        if size != list(images.shape[-2:]):
            images = F.interpolate(images, size, mode="bilinear")
        return list(self.network(standardise(images, self.mean, self.std)))


def _choose(name: str, branch: Branch) -> tuple[tuple[int, ...], int]:
    """The layers' positions, and the patch size (1 for a convolutional network)."""
    with torch.device("meta"):
        sketch = timm.create_model(name)
    strides = [stage["reduction"] for stage in getattr(sketch, "feature_info", ())]
    is_plain = isinstance(sketch, timm.models.VisionTransformer)
    if not strides or not (is_plain or len(set(strides)) > 2):
        raise VosError(f"'{name}' gives no feature maps of any size", "Use a convolutional network or a plain ViT.")
    usual = [round(0.75 * len(strides)) - 1] if is_plain else [i for i, s in enumerate(strides) if 4 <= s <= 16]
    layers = branch.layers or usual
    if not all(-len(strides) <= layer < len(strides) for layer in layers):
        raise VosError(f"'{name}' has no layer among {list(layers)}", f"Give layers from 0 to {len(strides) - 1}.")
    return tuple(sorted({layer % len(strides) for layer in layers})), strides[0] if is_plain else 1
