"""SAM 2's memory encoder and memory attention, on windows.

Positions count from the object's centre at the time, so a memory lines up with the present wherever the object went.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vos.propagate.sam2.encoder import GRID
from vos.propagate.sam2.windows import Box, Window

POINTER_SPAN = 15
"""The age at which a pointer's position code is 1."""


class Memory(NamedTuple):
    """One object on one frame."""

    time: int
    cells: Tensor
    """(N, 64)."""
    offsets: Tensor
    """(N, 2): each cell's x and y from the object's centre, in pixels."""


class Recall(NamedTuple):
    """What one object is matched against."""

    memories: list[tuple[int, Memory]]
    """Each with its age in frames, 1 to 6, or 0 if it was labelled."""
    pointers: list[tuple[int, Tensor]]
    """The decoder's (256,) summaries of the object, each with its age."""


def cell_offsets(window: Window, box: Box, device: torch.device) -> Tensor:
    """(N, 2) xy of the window's cells from the middle of `box`, in pixels."""
    cells = np.dstack(np.meshgrid(np.arange(window.width), np.arange(window.height))).reshape(-1, 2)
    offsets = (cells + 0.5) * window.cell + window.origin - (box[:2] + box[2:]) / 2
    return torch.from_numpy(offsets.astype(np.float32)).to(device)


def memorise(model: Any, features: Tensor, masks: Tensor) -> Tensor:
    """(K, C, h, w) features and (K, 1, 16h, 16w) masks in [0, 1] to (K, h w, 64)."""
    encoder, config = model.memory_encoder, model.config
    masks = (masks * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc).to(features.dtype)
    mixed = encoder.feature_projection(features) + encoder.mask_downsampler(masks)
    return encoder.projection(encoder.memory_fuser(mixed)).flatten(2).transpose(1, 2)


def attend(model: Any, features: Tensor, offsets: Tensor, recalls: Sequence[Recall], cell: int) -> Tensor:
    """Condition (K, C, h, w) features, whose cells lie at (K, h w, 2) `offsets`, on each object's past."""
    values, codes, places = (
        pad_sequence(list(parts), batch_first=True)
        for parts in zip(*(_tokens(model, recall, cell) for recall in recalls), strict=True)
    )  # (K, M, 64), (K, M, 64), (K, M, 2)
    counts = [sum(len(m.cells) for _, m in recall.memories) + 4 * len(recall.pointers) for recall in recalls]
    padding = torch.arange(values.shape[1], device=values.device) >= torch.tensor(counts, device=values.device)[:, None]
    bias = values.new_zeros(padding.shape).masked_fill(padding, -math.inf)[:, None]
    keys = values + codes
    here, there = _rotation(offsets / cell), _rotation(places)

    x = features.flatten(2).transpose(1, 2)  # (K, N, C)
    x = x + (0.1 * _place_code(offsets / cell, x.shape[-1])).to(x.dtype)
    for layer in model.memory_attention.layers:
        own, normed = layer.self_attn, layer.layer_norm1(x)
        query, key = _rotate(own.q_proj(normed), here), _rotate(own.k_proj(normed), here)
        x = x + own.o_proj(
            F.scaled_dot_product_attention(query[:, None], key[:, None], own.v_proj(normed)[:, None])[:, 0]
        )

        past = layer.cross_attn_image
        query, key = _rotate(past.q_proj(layer.layer_norm2(x)), here), _rotate(past.k_proj(keys), there)
        weights = torch.bmm(query * past.scaling, key.transpose(1, 2)).add_(bias).softmax(-1)  # (K, N, M)
        # The weights sum to 1, so the values can be mixed while they are narrow, and widened after.
        x = x + past.o_proj(past.v_proj(weights @ values))

        x = x + layer.linear2(layer.linear1(layer.layer_norm3(x)).relu_())
    return model.memory_attention.layer_norm(x).transpose(1, 2).reshape(features.shape)


def _tokens(model: Any, recall: Recall, cell: int) -> tuple[Tensor, Tensor, Tensor]:
    """One object's memory tokens, their position codes, and their places in cells."""
    cells = torch.cat([memory.cells for _, memory in recall.memories])
    places = torch.cat([memory.offsets for _, memory in recall.memories]) / cell
    times = model.memory_temporal_positional_encoding[:, 0]
    codes = torch.cat([times[age - 1].expand_as(memory.cells) for age, memory in recall.memories])
    codes = codes + _place_code(places, cells.shape[1]).to(cells.dtype)

    pointers = torch.stack([pointer for _, pointer in recall.pointers])
    ages = places.new_tensor([age for age, _ in recall.pointers]) / POINTER_SPAN
    angles = ages[:, None] * _frequencies(pointers.shape[1] // 4, cells.device).repeat_interleave(2)
    age_codes = model.temporal_positional_encoding_projection_layer(
        torch.cat([angles.sin(), angles.cos()], 1).to(cells)
    )
    pieces = pointers.view(-1, cells.shape[1])  # four tokens a pointer
    # Pointers are never rotated, which in training was the same as lying in the picture's corner.
    corner = places.new_full((len(pieces), 2), 0.5 - GRID / 2)
    return (
        torch.cat([cells, pieces]),
        torch.cat([codes, age_codes.repeat_interleave(4, 0)]),
        torch.cat([places, corner]),
    )


def _frequencies(count: int, device: torch.device) -> Tensor:
    return 10000 ** (-torch.arange(count, device=device) / count)


def _place_code(places: Tensor, channels: int) -> Tensor:
    """The sine code of (..., 2) xy places, as if the object were in the middle of a training picture."""
    turns = ((places.flip(-1) + 0.5) / GRID + 0.5) * 2 * math.pi
    angles = turns[..., None] * _frequencies(channels // 4, places.device)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-3)


def _rotation(places: Tensor) -> Tensor:
    """(..., 2) xy places to (..., 128) unit complex numbers."""
    angles = ((places + GRID / 2)[..., None] * _frequencies(64, places.device)).flatten(-2)
    return torch.complex(angles.cos(), angles.sin())


def _rotate(x: Tensor, rotation: Tensor) -> Tensor:
    pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs.mul_(rotation)).flatten(-2).to(x.dtype)
