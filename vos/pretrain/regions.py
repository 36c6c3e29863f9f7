"""The region cycle, which fits features.

Regions of a crop are carried to another frame and back to a moved copy of the crop, as a tracker carries masks.
Closing the cycle on single cells instead makes each cell unlike its neighbours, which harms propagation.
"""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from skimage.segmentation import felzenszwalb
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.protocols import Encoder
from vos.core.types import Frame
from vos.pretrain.clips import Clip
from vos.pretrain.crops import as_images, cut, degrade, random_centre, random_warp

SIDE = 128
REGIONS = 48
COVERS = 3
"""Leaf-sized cut-outs that move across each crop, hiding parts of regions and uncovering others."""
UNKNOWN = REGIONS + COVERS
SCALES = 150, 600
"""Of the patches of like colour that serve as regions (Felzenszwalb and Huttenlocher 2004)."""


class RegionCycle(nn.Module):
    def __init__(self, encoder: Encoder, *, temperature: float) -> None:
        super().__init__()
        self.encoder, self.temperature = encoder, temperature

    def sample(self, clip: Clip, random: np.random.Generator) -> dict[str, NDArray[Any]]:
        here, there = random.choice(len(clip.frames), 2, replace=False)
        frame = clip.frames[here]
        centre = random_centre(frame, SIDE, random)
        start = cut(frame, centre, SIDE).copy()
        middle = cut(clip.frames[there], centre + clip.shifts[there] - clip.shifts[here], SIDE).copy()
        regions = (felzenszwalb(start, random.uniform(*SCALES), sigma=0.6, min_size=100) % REGIONS).astype(np.uint8)

        warp = random_warp(np.full(2, SIDE / 2), 12, random)
        from_frame = np.column_stack([warp[:, :2], warp[:, 2] - warp[:, :2] @ (centre - SIDE / 2)])
        end = cv2.warpAffine(frame, from_frame, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
        targets = cv2.warpAffine(regions, warp, (SIDE, SIDE), flags=cv2.INTER_NEAREST, borderValue=UNKNOWN)
        for cover in range(random.integers(COVERS + 1)):
            layers = [(start, regions), (middle, None), (end, targets)]
            _paste(cut(frame, random_centre(frame, SIDE, random), SIDE), REGIONS + cover, layers, random)
        pictures = np.stack([degrade(picture, random) for picture in (start, middle, end)])
        return {"pictures": pictures, "regions": np.stack([regions, targets])}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.encoder(as_images(batch["pictures"])).flatten(2).mT.unflatten(0, (-1, 3))  # (B, 3, h w, C)
        # A tracker removes what all of a video's cells share, too.
        features = features - features.mean((1, 2), keepdim=True)
        start, middle, end = (features / features.norm(dim=-1, keepdim=True).clamp_min(1e-6).to(features)).unbind(1)
        labels, targets = _shares(batch["regions"], self.encoder.stride).unbind(1)  # (B, h w, K)
        # Small fruit count as much as large ones in J&F.
        targets = targets * (labels.sum(1, keepdim=True) > 0.5) / (targets.sum(1, keepdim=True) + 4).sqrt()

        def carry(labels: Tensor, source: Tensor, target: Tensor) -> Tensor:
            return (target / self.temperature @ source.mT).softmax(-1) @ labels

        def loss(carried: Tensor) -> Tensor:
            return -(targets * (carried.float() + 1e-2).log()).sum() / targets.sum().clamp_min(1e-6)

        return {
            "cycle": loss(carry(carry(labels, start, middle), middle, end)),
            "direct": loss(carry(labels, start, end)),
        }


def _shares(regions: Tensor, stride: int) -> Tensor:
    """(B, T, H, W) regions to (B, T, h w, K): each one's share of each cell."""
    pixels = F.pixel_unshuffle(regions[:, :, None], stride).flatten(3).mT.long()
    counts = torch.zeros(*pixels.shape[:-1], UNKNOWN + 1, device=regions.device)
    return counts.scatter_add_(-1, pixels, counts.new_full(pixels.shape, 1 / stride**2))[..., :UNKNOWN]


def _paste(texture: Frame, label: int, layers: list[tuple[Any, Any]], random: np.random.Generator) -> None:
    """Put one cut-out on every picture, each time a little elsewhere."""
    centre, length = random.uniform(16, SIDE - 16, 2), random.uniform(30, 100)
    outline = np.zeros((SIDE, SIDE), np.uint8)
    cv2.ellipse(outline, (centre.tolist(), (length, length * random.uniform(0.3, 0.6)), random.uniform(0, 180)), 1, -1)
    for picture, regions in layers:
        warp = random_warp(centre, 16, random)
        covered = cv2.warpAffine(outline, warp, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
        cv2.copyTo(cv2.warpAffine(texture, warp, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT), covered, picture)
        if regions is not None:
            regions[covered > 0] = label
