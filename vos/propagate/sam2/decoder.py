"""SAM 2's mask decoder on windows, and its masks brought back to the frame's pixels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vos.core.types import Mask, Size
from vos.propagate.sam2.encoder import GRID, STRIDE, Features
from vos.propagate.sam2.windows import Window

FOREGROUND, TOP_LEFT, BOTTOM_RIGHT = 1, 2, 3
"""The kinds of point that prompt the decoder."""


class Decoded(NamedTuple):
    """One window's M readings: three of an ambiguous prompt, or one."""

    logits: NDArray[np.float32]
    """(M, 4h, 4w)."""
    quality: NDArray[np.float32]
    """(M,): the IoU that the model expects."""
    presence: float
    """The logit that the object is there at all."""
    pointers: Tensor
    """(M, 256)."""


def decode(
    model: Any,
    features: Features,
    windows: Sequence[Window],
    conditioned: Tensor | None = None,
    *,
    points: NDArray[np.float64] | None = None,
    masks: Tensor | None = None,
    ambiguous: bool = True,
) -> list[Decoded]:
    """Read masks out of features `conditioned` on memory, or prompted by (K, P, 3) x, y, kind `points` or `masks`."""
    prompts, first = model.prompt_encoder, windows[0]
    if conditioned is None:
        conditioned = features.crop(windows) + model.no_memory_embedding.view(-1, 1, 1)
    device = conditioned.device

    sparse = prompts.not_a_point_embed.weight.expand(len(windows), 2 if points is None else 1, -1)
    if points is not None:
        places = (points[..., :2] - np.array([window.origin for window in windows])[:, None]) / first.cell
        kinds = torch.tensor(points[..., 2].astype(int), device=device)
        marks = _place_code(model, torch.tensor(places, dtype=torch.float32, device=device), first)
        sparse = torch.cat([marks + prompts.point_embed(kinds), sparse], 1)
    if masks is None:
        dense = prompts.no_mask_embed.weight.view(1, -1, 1, 1)
    else:
        dense = prompts.mask_embed(model.mask_downsample(masks.to(conditioned.dtype)))

    centres = [torch.arange(side, device=device) + 0.5 for side in (first.width, first.height)]
    codes = _place_code(model, torch.stack(torch.meshgrid(centres, indexing="xy"), -1), first)
    logits, quality, tokens, presence = model.mask_decoder(
        image_embeddings=conditioned,
        image_positional_embeddings=codes.permute(2, 0, 1)[None],
        sparse_prompt_embeddings=sparse[:, None],
        dense_prompt_embeddings=dense,
        multimask_output=ambiguous,
        high_resolution_features=[features.crop(windows, 0), features.crop(windows, 1)],
    )
    logits, quality, presence = (t[:, 0].float().cpu().numpy() for t in (logits, quality, presence[..., 0]))
    return list(map(Decoded, logits, quality, presence.tolist(), model.object_pointer_proj(tokens[:, 0])))


def _place_code(model: Any, places: Tensor, window: Window) -> Tensor:
    """Fourier features of xy places in a window's cells, as if it lay in the middle of a training picture."""
    basis = model.shared_image_embedding.positional_embedding
    centred = (2 * places - places.new_tensor([window.width, window.height])) / max(GRID, window.width, window.height)
    angles = 2 * math.pi * centred @ basis.float()
    return torch.cat([angles.sin(), angles.cos()], -1).to(basis.dtype)


def to_pixels(logits: NDArray[np.float32], window: Window, size: Size) -> NDArray[np.float32]:
    """A window's logits at the frame's resolution, cut where the frame ends."""
    left, top = window.origin
    return cv2.resize(logits, (window.width * window.cell, window.height * window.cell))[
        : size[0] - top, : size[1] - left
    ]


def to_network(mask: Mask, key: int, window: Window) -> Tensor:
    """The reverse: one object's pixels under a window, as (1, 16h, 16w) floats."""
    inside = (mask[window.pixels] == key).astype(np.float32)
    rows, columns = window.height * window.cell, window.width * window.cell
    padded = np.pad(inside, ((0, rows - inside.shape[0]), (0, columns - inside.shape[1])))
    return torch.from_numpy(cv2.resize(padded, (window.width * STRIDE, window.height * STRIDE)))[None]
