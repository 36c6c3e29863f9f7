"""LC-FCN's loss (Laradji et al. 2018), the baseline that Triple-S is measured against."""

import numpy as np
import torch
from skimage.segmentation import watershed
from torch import Tensor
from torch.nn import functional as F

from vos.segment.losses.blobs import label_blobs


def lcfcn_losses(logits: Tensor, points: Tensor) -> dict[str, Tensor]:
    """The image, point, split and false-positive terms, each a mean over the batch."""
    marked = points > 0
    as_fruit, as_background = F.softplus(-logits), F.softplus(logits)
    highest, lowest = logits.amax(dim=(1, 2)), logits.amin(dim=(1, 2))
    image = F.softplus(lowest) + F.softplus(torch.where(marked.flatten(1).any(dim=1), -highest, highest))

    blobs = label_blobs(logits)
    lines, strays = np.zeros((2, *blobs.shape), np.float32)
    pictures = zip(blobs, marked.cpu().numpy(), logits.detach().cpu().numpy(), lines, strays, strict=True)
    for labels, marks, height, line, stray in pictures:
        held = np.bincount(labels[marks], minlength=labels.max() + 1)
        empty = (labels > 0) & (held[labels] == 0)
        stray[empty] = 1 / np.bincount(labels.ravel())[labels[empty]]
        if (count := marks.sum()) < 2:
            continue
        markers = np.zeros_like(labels)
        markers[marks] = 1 + np.arange(count)
        # The lines between all the points, then those inside each blob that holds several, weighted by how many.
        parts = [(np.ones_like(marks), count), *((labels == n, held[n]) for n in np.flatnonzero(held > 1) if n)]
        for part, weight in parts:
            between = part & (watershed(-height, markers * part, mask=part, watershed_line=True) == 0)
            line[between] += weight / max(between.sum(), 1)
    return {
        "image": image.mean(),
        "point": (as_fruit * marked).sum() / len(logits),
        "split": (as_background * torch.from_numpy(lines).to(logits)).sum() / len(logits),
        "false_positive": (as_background * torch.from_numpy(strays).to(logits)).sum() / len(logits),
    }
