"""A pretraining run's `samples.jpg`: outlines or matches, before and after."""

from collections.abc import Mapping

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from vos.core.types import Frame
from vos.io.overlay import draw_overlay
from vos.nn.encoders import PyramidEncoder
from vos.nn.refiner import OWN, PICTURE, Refiner
from vos.pretrain.clips import LEAST_SIDE, Clip
from vos.pretrain.crops import as_images, cut
from vos.pretrain.outlines import TrackEpisode, episode_samples

MATCHES = 20
OUTLINES = 12


def draw_outlines(closeups: torch.Tensor, clip: Clip, track: TrackEpisode, refiner: Refiner) -> Frame:
    """Rows of the tracker's, refined and true masks of some close-ups. Without any, it tracks an episode of `clip`."""
    if not len(closeups):
        closeups = episode_samples(clip, track, np.random.default_rng(0))
    closeups = closeups[:: max(1, len(closeups) // OUTLINES)][:OUTLINES]
    refined = refiner(closeups[..., :-1].to(refiner.out.weight.device)).cpu() > 0
    strip = np.hstack(list(closeups[..., PICTURE].numpy()))
    rows = {"before": closeups[..., OWN] > 127, "after": refined, "truth": closeups[..., -1] > 127}
    masks = {name: np.hstack(list(row.byte().numpy())) for name, row in rows.items()}
    return np.vstack([draw_overlay(strip, mask, caption=name) for name, mask in masks.items()])


def draw_matches(clip: Clip, encoders: Mapping[str, PyramidEncoder]) -> Frame:
    """A row for each encoder: a grid of cells on the left, and in the same colours their best matches on the right."""
    middle = np.array(clip.frames[0].shape[1::-1]) / 2
    pair = np.stack([cut(clip.frames[t], middle + clip.shifts[t], LEAST_SIDE) for t in (0, 1)])
    rows = []
    for name, encoder in encoders.items():
        maps = encoder(as_images(torch.from_numpy(pair)).to(next(encoder.parameters()).device)).cpu()
        first, later = F.normalize(maps - maps.mean((0, 2, 3), keepdim=True), dim=1).flatten(2)
        side = maps.shape[-1]
        cells = torch.arange(side**2).view(side, side)[side // 8 :: side // 4, side // 8 :: side // 4].flatten()
        marks = torch.zeros(2, side**2, dtype=torch.uint8)
        marks[0, cells] = numbers = torch.arange(1, len(cells) + 1, dtype=torch.uint8)
        marks[1, (first[:, cells].T @ later).topk(MATCHES).indices] = numbers[:, None]
        size = 2 * LEAST_SIDE, 2 * LEAST_SIDE
        masks = (cv2.resize(mark, size, interpolation=cv2.INTER_NEAREST) for mark in marks.view(2, side, side).numpy())
        pictures = (cv2.resize(picture, size) for picture in pair)
        rows.append(np.hstack([draw_overlay(*both, caption=name) for both in zip(pictures, masks, strict=True)]))
    return np.vstack(rows)
