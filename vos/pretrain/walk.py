"""The contrastive random walk (Jabri, Owens and Efros 2020)."""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.protocols import Encoder
from vos.pretrain.clips import Clip
from vos.pretrain.crops import as_images, cut, tube

PATCH = 64
GRID = 5


class RandomWalk(nn.Module):
    """Walks from each patch through the clip and back, and asks that it come home.

    Every patch is jittered and encoded on its own. On one shared feature map, the padding would tell each node its
    position, and the walk would come home without looking at the picture.
    """

    def __init__(self, encoder: Encoder, *, temperature: float, frames: int, edge_dropout: float) -> None:
        super().__init__()
        self.encoder, self.temperature, self.frames, self.edge_dropout = encoder, temperature, frames, edge_dropout

    def sample(self, clip: Clip, random: np.random.Generator) -> dict[str, NDArray[Any]]:
        centres = (np.indices((GRID, GRID)).reshape(2, -1).T + 1) * PATCH / 2
        patches = [
            cv2.resize(cut(frame, centre + random.uniform(-6, 6, 2), int(random.integers(50, PATCH))), (PATCH, PATCH))
            for frame in tube(clip, self.frames, (GRID + 1) * PATCH // 2, random)
            for centre in centres
        ]
        return {"patches": np.reshape(patches, (self.frames, GRID**2, PATCH, PATCH, 3))}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        patches = batch["patches"]
        nodes = self.encoder(as_images(patches)).mean((2, 3)).float().unflatten(0, patches.shape[:3])  # (B, T, N, C)
        nodes = F.normalize(nodes - nodes.mean((1, 2), keepdim=True), dim=-1)
        edges = nodes[:, :-1] @ nodes[:, 1:].mT / self.temperature
        forth, back = self._transitions(edges), self._transitions(edges.mT)
        outward, homeward, losses = forth[:, 0], back[:, 0], []
        for t in range(self.frames - 1):  # Every shorter palindrome is a cycle too.
            if t:
                outward, homeward = outward @ forth[:, t], back[:, t] @ homeward
            losses.append(-((outward @ homeward).diagonal(dim1=1, dim2=2).float() + 1e-6).log().mean())
        return {"walk": torch.stack(losses).mean()}

    def _transitions(self, edges: Tensor) -> Tensor:
        dropped = torch.rand_like(edges) < self.edge_dropout * self.training
        return edges.masked_fill(dropped, -1e4).softmax(-1)
