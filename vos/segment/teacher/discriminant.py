"""Scores each cell's similarity to the examples: a linear discriminant on frozen DINOv2 features and colour.

It needs no labelled background. The mean and covariance of all that is not yet taken for fruit stand in for it.
"""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from vos.core.errors import VosError
from vos.core.types import Frame
from vos.nn.device import Compute
from vos.nn.layers import Branch, Layers
from vos.segment.teacher.views import PATCH

BLOCKS = {-4: 1.0, -1: 0.5}
"""The transformer's blocks and their weights. The last tells kinds apart, and the earlier one is more exact."""
COLOUR_WEIGHT = 3.0
SHRINKAGE = 10.0
"""Added to the covariance's diagonal, since a few examples are unreliable along directions of low variance."""
NEIGHBOURS = 8
"""A background point stands for this many cells that are most like it."""


def extract_features(frames: Iterable[Frame], backbone: str, compute: Compute) -> Tensor:
    """(cells, C) standardised features, for the cells of all the frames in turn, row by row."""
    network = compute.freeze(Layers(Branch(backbone=backbone, layers=tuple(BLOCKS))))
    if network.patch == 1:
        raise VosError(f"the teacher '{backbone}' is no plain vision transformer", "Use a DINOv2, or leave it out.")
    cells = []
    for frame in frames:
        grid = np.array(frame.shape[1::-1]) // PATCH
        with torch.no_grad():
            levels = network(compute.image(cv2.resize(frame, (grid * network.patch).tolist())))
        maps = [level[0].flatten(1).T.float().cpu() for level in levels]
        lab = cv2.cvtColor(frame, cv2.COLOR_RGB2LAB).astype(np.float32)
        colour = cv2.resize(lab, grid.tolist(), interpolation=cv2.INTER_AREA)
        cells.append(torch.cat([*maps, torch.from_numpy(colour).flatten(0, 1)], dim=1))
    features = torch.cat(cells)
    weights = torch.tensor([*BLOCKS.values(), COLOUR_WEIGHT]).repeat_interleave(torch.tensor([*network.channels, 3]))
    return features.sub_(features.mean(0)).mul_(weights / (features.std(0) + 1e-3))


class Discriminant:
    """Scores cells so that the fruit's mean is 1 and the background's is 0."""

    def __init__(self, features: Tensor, background: NDArray[np.intp]) -> None:
        """`background` are the cells that the user says are not fruit."""
        self.features, self.scatter = features, features.T @ features
        similarity = F.normalize(features[background]) @ features.T / features.norm(dim=1).clamp_min(1e-6)
        self.negatives = features[similarity.topk(min(NEIGHBOURS, len(features))).indices].mean(dim=1)

    def __call__(self, fruit: Tensor, taken: NDArray[np.intp]) -> NDArray[np.float32]:
        """Every cell's score, given the fruit's mean features and the cells that are `taken` for fruit."""
        direction, origin = self._filter(fruit, taken)
        return (self.features @ direction - origin @ direction).numpy()

    def _filter(self, fruit: Tensor, taken: NDArray[np.intp]) -> tuple[Tensor, Tensor]:
        """The minimum-variance (LCMV) filter that passes fruit and blocks the negatives, and the background's mean."""
        known, rest = self.features[taken], max(len(self.features) - len(taken), 1)
        origin = -known.sum(0) / rest
        covariance = (self.scatter - known.T @ known) / rest - torch.outer(origin, origin)
        wanted = torch.cat([fruit[None], self.negatives]) - origin
        filters = torch.linalg.solve(covariance + SHRINKAGE * torch.eye(len(origin)), wanted.T)
        responses = wanted @ filters
        # A negative that fruit's own filter already blocks needs no constraint.
        active = torch.nonzero(responses[:, 0] > 0)[:, 0]
        system = responses[active][:, active]
        mix = torch.linalg.solve(system + 0.02 * system.diag().diag() * (active > 0), (active == 0).float())
        return filters[:, active] @ mix, origin
