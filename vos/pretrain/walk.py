"""The contrastive random walk (Jabri, Owens and Efros 2020), with a node for every feature cell."""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from vos.core.protocols import Encoder
from vos.pretrain.clips import Clip
from vos.pretrain.crops import as_images, cut, degrade, random_centre

TURN, ZOOM, SHIFT = 10, 0.15, 0.125
"""The most by which the last crop is turned in degrees, scaled in log units, and moved in its own side."""
TOLERANCE = 24
"""A walk that ends within this many pixels of its start counts as a return, weighted by its distance."""


class RandomWalk(nn.Module):
    """Walks from each cell of a crop through the next frames and back, and maximises the chance of returning.

    The walk ends on a moved copy of the first crop. On the crop itself, the padding would tell each cell its position,
    and the walk would return without using the picture.
    """

    def __init__(self, encoder: Encoder, *, temperature: float, frames: int, edge_dropout: float, side: int) -> None:
        super().__init__()
        self.encoder, self.temperature, self.edge_dropout = encoder, temperature, edge_dropout
        self.frames, self.side = frames, side

    def sample(self, clip: Clip, random: np.random.Generator) -> dict[str, NDArray[Any]]:
        """`crops` (frames + 1, H, W, 3), and the (2, 3) `warp` from the first to the last."""
        side = self.side
        times = random.integers(len(clip.frames) - self.frames + 1) + np.arange(self.frames)
        times = times[:: random.choice([-1, 1])]
        first = clip.frames[times[0]]
        centre = random_centre(first, side, random)
        crops = [cut(clip.frames[t], centre + clip.shifts[t] - clip.shifts[times[0]], side) for t in times]
        turn, zoom = random.uniform(-TURN, TURN), np.exp(random.uniform(-ZOOM, ZOOM))
        warp = cv2.getRotationMatrix2D((side / 2, side / 2), turn, zoom)
        warp[:, 2] += side * random.uniform(-SHIFT, SHIFT, 2)
        from_frame = np.column_stack([warp[:, :2], warp[:, 2] - warp[:, :2] @ (centre - side / 2)])
        crops.append(cv2.warpAffine(first, from_frame, (side, side), borderMode=cv2.BORDER_REFLECT))
        pictures = np.stack([degrade(crop, random, strength=0.5) for crop in crops])
        return {"crops": pictures, "warp": warp.astype(np.float32)}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.encoder(as_images(batch["crops"])).flatten(2).mT
        *frames, last = features.unflatten(0, (-1, self.frames + 1)).unbind(1)  # each (B, h w, C)
        targets = self._targets(batch["warp"])  # (B, h w, h w)
        inside = targets.sum(2) > 0.9 * targets.sum(2).max()
        forward, backward = self._transitions(frames[0], frames[1]), self._transitions(frames[1], last)
        losses = []
        for t in range(1, self.frames):  # Every shorter palindrome is a cycle too.
            if t > 1:
                forward = forward @ self._transitions(frames[t - 1], frames[t])
                backward = self._transitions(frames[t], frames[t - 1]) @ backward
            returned = ((forward @ backward).float() * targets).sum(2)
            losses.append(-(returned[inside] + 1e-4).log().mean())
        return {"walk": torch.stack(losses).mean()}

    def _transitions(self, source: Tensor, target: Tensor) -> Tensor:
        """(B, h w, h w) the chance of stepping from each cell to each."""
        edges = (source / self.temperature @ target.mT).float()
        if self.training and self.edge_dropout:
            edges = edges.masked_fill(torch.rand_like(edges) < self.edge_dropout, -1e4)
        return edges.softmax(-1)

    def _targets(self, warps: Tensor) -> Tensor:
        """(B, h w, h w) soft targets from 0 to 1: how well each cell of the last crop matches each of the first."""
        steps = torch.arange((self.encoder.stride - 1) / 2, self.side, self.encoder.stride, device=warps.device)
        centres = torch.cartesian_prod(steps, steps).flip(1)  # (h w, 2) x and y
        moved = (centres[:, None] * warps[:, None, :, :2]).sum(3) + warps[:, None, :, 2]
        x, y = (1 - (moved[..., None] - steps).abs() / TOLERANCE).clamp_min(0).unbind(2)
        return (y[..., None] * x[..., None, :]).flatten(2)
