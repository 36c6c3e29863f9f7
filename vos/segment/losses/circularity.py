"""Triple-S's circularity prior (Akiva et al. 2020, equations 7 to 9), with a gradient."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vos.segment.losses.blobs import label_blobs, whole_blobs

RAYS, SAMPLES = 16, 24


def circularity_loss(logits: Tensor) -> Tensor:
    """The longest radii less the shortest, where a radius is the probability summed along a ray from the centroid.

    The difference is divided by the mean radius, held fixed, so that no blob gains by shrinking or by growing.
    """
    blobs = label_blobs(logits)
    found = whole_blobs(blobs)
    if not found:
        return logits.sum() * 0
    pictures, numbers = (np.array([blob[field] for blob in found])[:, None, None] for field in (0, 1))
    shapes = [cells @ np.array([1, 1j]) for _, _, cells in found]
    middles = np.array([shape.mean() for shape in shapes])[:, None, None]
    lengths = np.array([np.abs(shape - shape.mean()).max() + 1.5 for shape in shapes])[:, None, None]
    star = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)[:, None] * (np.arange(SAMPLES) + 0.5) / SAMPLES
    places = middles + lengths * star  # (K, rays, samples)
    rows = np.rint(places.imag).astype(int).clip(0, blobs.shape[1] - 1)
    columns = np.rint(places.real).astype(int).clip(0, blobs.shape[2] - 1)
    met = blobs[pictures, rows, columns]
    own = torch.from_numpy((met == numbers) | (met == 0)).to(logits)
    flat = torch.from_numpy(np.ravel_multi_index((pictures, rows, columns), blobs.shape)).to(logits.device)
    radii = (logits.sigmoid().flatten().gather(0, flat.flatten()).view_as(own) * own).sum(dim=2).sort(dim=1).values
    spread = (radii[:, -RAYS // 4 :] - radii[:, : RAYS // 4]).mean(dim=1) / radii.mean(dim=1).detach().clamp_min(1)
    return F.huber_loss(spread, torch.zeros_like(spread))
