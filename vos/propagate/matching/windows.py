"""Which remembered cells each tile is compared with."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vos.core.settings.propagate import PropagateSettings
from vos.propagate.matching.memory import Encoded, MemoryFrame
from vos.propagate.matching.reach import drift, reach
from vos.propagate.matching.view import TILE, View
from vos.propagate.motion import sizes
from vos.vision.boxes import centres
from vos.vision.motion_model import MotionModel

FAINT = 0.2
"""A remembered cell with a smaller share of any object counts as background."""
PULL = 0.3
"""The similarity that a window gives up for lying one `spread` from where its object's motion puts it."""


class Windows(NamedTuple):
    cells: Tensor
    """(B, TILE²) the cells of the tiles to match; -1 for none."""
    candidates: Tensor
    """(B, M) rows of the remembered frames' cells laid end to end; -1 for none."""
    bias: Tensor
    """(TILE² or 1, M)."""


def following(
    encoded: Encoded, memory: Sequence[MemoryFrame], scene: MotionModel, radius: int, bonus: float
) -> Windows:
    """Only tiles near objects. Each looks where it is most alike, near to where its object was in that frame."""
    view, device, estimates = encoded.view, encoded.features.device, scene.estimates
    cell, places, ids, boxes = float(view.cell.max()), view.centres(TILE), estimates["id"].tolist(), estimates["box"]
    gaps = np.maximum(boxes[:, :2] - places[:, None], places[:, None] - boxes[:, 2:]).max(2).clip(0)  # (B, K)
    near = np.flatnonzero((gaps < reach(estimates, cell) + cell * TILE / 2).any(1))
    offsets = places[near, None] - (middles := centres(boxes))
    owner = (gaps[near] + 0.01 * np.abs(offsets).sum(2)).argmin(1)
    offset = offsets[np.arange(len(near)), owner]
    spread = (sizes(estimates) / 2 + 4 * cell + drift(estimates))[owner]
    since = np.array([scene.started[key] for key in ids])[owner]
    tiles = torch.from_numpy(near).to(device)
    looks = encoded.tiles[::2, ::2].flatten(0, 1)[tiles]

    # Every tile has one anchor, its object's, so the cost stays level however many masks were given.
    anchor = torch.full((len(near), (TILE + 2 * radius) ** 2), -1, device=device)
    others = []
    for first_row, kept in zip(_first_rows(memory), memory, strict=False):
        was = np.array([kept.centres.get(object_id, middle) for object_id, middle in zip(ids, middles, strict=True)])
        rows = _square(
            _most_alike(looks, kept.encoded, was[owner] + offset, spread), kept.encoded.view, radius, first_row
        )
        if kept.is_anchor:
            anchor = torch.where(torch.from_numpy(since == kept.encoded.frame).to(device)[:, None], rows, anchor)
        if not kept.is_anchor or (kept is memory[-1] and (since < kept.encoded.frame).any()):
            others.append(torch.where(torch.from_numpy(since <= kept.encoded.frame).to(device)[:, None], rows, -1))
    candidates = torch.cat([anchor, *others], 1)
    bias = (torch.arange(candidates.shape[1], device=device) < anchor.shape[1])[None] * bonus
    # A tile whose windows hold only background can be nothing else.
    shown = torch.cat([kept.labels.shares[:, 0] for kept in memory]) > FAINT
    needed = (shown[candidates] & (candidates >= 0)).any(1)
    return Windows(view.tiles(device)[tiles[needed]], candidates[needed], bias)


def fixed(encoded: Encoded, memory: Sequence[MemoryFrame], settings: PropagateSettings, radius: int) -> Windows:
    """Every cell looks round its own place, as in CRW (Jabri et al. 2020) and DINO (Caron et al. 2021)."""
    view, device = encoded.view, encoded.features.device
    cells = view.tiles(device)
    middles = torch.stack([cells[:, 0] % view.columns, cells[:, 0] // view.columns], 1) + TILE // 2
    steps = torch.arange(TILE + 2 * radius, device=device) - radius
    apart = (torch.cartesian_prod(steps, steps) - torch.cartesian_prod(*[steps[radius:-radius]] * 2)[:, None]).abs()
    inside = apart.square().sum(-1) < radius**2 if settings.search == "circle" else apart.amax(-1) <= radius
    candidates, biases = [], []
    for first_row, kept in zip(_first_rows(memory), memory, strict=False):
        if kept.is_anchor and settings.search_anchor_everywhere:
            rows = first_row + torch.arange(len(kept.encoded.features), device=device).expand(len(middles), -1)
            bias = torch.zeros(TILE**2, rows.shape[1], device=device)
        else:
            rows, bias = _square(middles, view, radius, first_row, slide=False), torch.where(inside, 0, -torch.inf)
        candidates.append(rows)
        biases.append(bias + settings.anchor_bonus * kept.is_anchor)
    return Windows(cells, torch.cat(candidates, 1), torch.cat(biases, 1))


def _first_rows(memory: Sequence[MemoryFrame]) -> list[int]:
    return list(accumulate((len(kept.encoded.features) for kept in memory), initial=0))


def _most_alike(looks: Tensor, encoded: Encoded, expected: NDArray[np.float64], spread: NDArray[np.float64]) -> Tensor:
    """(B, 2) x and y, in cells, of the place in `encoded` that best fits each tile's look and expected pixel."""
    rows, columns, _ = encoded.tiles.shape
    view, half = encoded.view, TILE // 2
    costs = []
    for axis, count in enumerate((columns, rows)):
        places = view.origin[axis] + (np.arange(count) + 1) * half * view.cell[axis]
        cost = PULL * ((places - expected[:, axis, None]) / spread[:, None]) ** 2
        costs.append(torch.from_numpy(cost).float().to(looks.device))
    scores = (looks @ encoded.tiles.flatten(0, 1).T).float().view(-1, rows, columns).sub_(costs[0][:, None])
    y = (scores.amax(2) - costs[1]).argmax(1)
    x = scores[torch.arange(len(y), device=y.device), y].argmax(1)
    return (torch.stack([x, y], 1) + 1) * half


def _square(middles: Tensor, view: View, radius: int, first_row: int, *, slide: bool = True) -> Tensor:
    """(B, side²) rows of the cells round tiles at `middles`. With `slide`, a window at the edge moves inward."""
    side, grid = TILE + 2 * radius, middles.new_tensor([view.columns, view.rows])
    corner = middles - side // 2
    if slide:
        corner = corner.minimum(grid - side).clamp_min(0)
    x, y = (corner[:, axis, None] + torch.arange(side, device=middles.device) for axis in (0, 1))
    within = ((y >= 0) & (y < view.rows))[:, :, None] & ((x >= 0) & (x < view.columns))[:, None]
    return torch.where(within, first_row + y[:, :, None] * view.columns + x[:, None], -1).flatten(1)
