"""One view of a frame to SAM 2's features, shared by all objects.

The layers are transformers'. They are called from here because its own pass works out attention weights and position
maps that nothing reads, and projects padding.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from vos.core.types import Frame
from vos.nn.device import Compute
from vos.propagate.sam2.windows import Window

STRIDE = 16
GRID = 64
"""Cells along a side of the pictures that SAM 2 was trained on."""
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Features:
    view: Window
    levels: list[Tensor]
    """(4h, 4w, 32), (2h, 2w, 64) and (h, w, 256)."""

    def crop(self, windows: Sequence[Window], level: int = 2) -> Tensor:
        """(K, C, rows, columns) of one level, channels last, for windows of one shape."""
        zoom = 4 >> level
        crops = [
            self.levels[level]
            .narrow(0, (window.top - self.view.top) * zoom, window.height * zoom)
            .narrow(1, (window.left - self.view.left) * zoom, window.width * zoom)
            for window in windows
        ]
        return torch.stack(crops).permute(0, 3, 1, 2)


def encode(model: Any, compute: Compute, frame: Frame, view: Window) -> Features:
    part = frame[view.pixels]
    height, width = (round(side * STRIDE / view.cell) for side in part.shape[:2])
    how = cv2.INTER_AREA if view.cell > STRIDE else cv2.INTER_CUBIC
    image = compute.image(cv2.resize(part, (width, height), interpolation=how))
    image = (image - image.new_tensor(MEAN)[:, None, None]) / image.new_tensor(DEVIATION)[:, None, None]
    image = F.pad(image, (0, view.width * STRIDE - width, 0, view.height * STRIDE - height))
    return Features(view, pyramid(model, image.to(compute.dtype)))


def pyramid(model: Any, image: Tensor) -> list[Tensor]:
    """A normalised (1, 3, H, W) image, with sides divisible by 32, to `Features.levels`."""
    backbone, laterals = model.vision_encoder.backbone, model.vision_encoder.neck.convs[::-1]
    x = backbone.patch_embed(image)[0]  # (H / 4, W / 4, C)
    x = x + _positions(backbone, x.shape[0], x.shape[1])
    stages = []
    for index, block in enumerate(backbone.blocks):
        x = _block(block, x)
        if index in backbone.stage_ends:
            stages.append(x)
    decoder = model.mask_decoder
    coarse = _pointwise(stages[3], laterals[3]).repeat_interleave(2, 0).repeat_interleave(2, 1)
    return [
        _pointwise(stages[0], laterals[0], decoder.conv_s0),
        _pointwise(stages[1], laterals[1], decoder.conv_s1),
        _pointwise(stages[2], laterals[2]) + coarse,
    ]


def _positions(backbone: Any, height: int, width: int) -> Tensor:
    # Bicubic resizing is linear and separable: two small products, where one resize of all channels is slow.
    table, tile = backbone.pos_embed[0], backbone.pos_embed_window[0].permute(1, 2, 0)
    rows, columns = (
        F.interpolate(torch.eye(known, device=table.device)[None, None], (side, known), mode="bicubic")[0, 0].to(table)
        for side, known in zip((height, width), table.shape[1:], strict=True)
    )
    smooth = (rows @ torch.einsum("cij,wj->iwc", table, columns).flatten(1)).view(height, width, -1)
    return smooth + tile.repeat(height // tile.shape[0], width // tile.shape[1], 1)


def _pointwise(x: Tensor, first: Any, *later: Any) -> Tensor:
    """Apply 1×1 convolutions in turn, as one product."""
    weight, bias = first.weight.flatten(1), first.bias
    for layer in later:
        weight, bias = layer.weight.flatten(1) @ weight, F.linear(bias, layer.weight.flatten(1), layer.bias)
    return F.linear(x, weight, bias)


def _block(block: Any, x: Tensor) -> Tensor:
    """One Hiera block on (h, w, C)."""
    attention, normed = block.attn, block.layer_norm1(x)
    height, width = x.shape[:2]
    # A global block sees tiles no larger than in training, which also keeps its cost linear in the view's area.
    rows, columns = (block.window_size or math.ceil(side / math.ceil(side / GRID)) for side in (height, width))
    qkv = attention.qkv(normed)
    if height % rows or width % columns:
        padded = attention.qkv.bias.repeat(height + -height % rows, width + -width % columns, 1)
        padded[:height, :width] = qkv
        qkv = padded
    tiles = rearrange(qkv, "(a r) (b c) d -> (a b) r c d", r=rows, c=columns)
    query, key, value = tiles.chunk(3, -1)
    if block.query_stride:
        x, query = _halve(block.proj(normed)), _halve(query)
    heads = (rearrange(t, "n r c (k d) -> n k (r c) d", k=attention.num_attention_heads) for t in (query, key, value))
    mixed = F.scaled_dot_product_attention(*heads)
    mixed = rearrange(mixed, "(a b) k (r c) d -> (a r) (b c) (k d)", a=qkv.shape[0] // rows, r=query.shape[1])
    x = attention.proj(mixed[: x.shape[0], : x.shape[1]].contiguous()).add_(x)
    return block.mlp(block.layer_norm2(x)).add_(x)


def _halve(x: Tensor) -> Tensor:
    """2×2 max pooling of (..., h, w, C)."""
    x = torch.maximum(x[..., ::2, :, :], x[..., 1::2, :, :])
    return torch.maximum(x[..., ::2, :], x[..., 1::2, :])
