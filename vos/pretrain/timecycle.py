"""TimeCycle (Wang, Jabri and Efros 2019), as the citrus paper's section III-B uses it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.protocols import Encoder
from vos.nn.maps import unit
from vos.pretrain.clips import Clip
from vos.pretrain.crops import as_images, tube

STRIDE = 8
SIMILARITY_WEIGHT = 0.1


class TimeCycle(nn.Module):
    """Tracks a patch of the last frame backward and then forward, and asks that it end where it began."""

    def __init__(self, encoder: Encoder, *, temperature: float, frames: int, side: int = 256, patch: int = 80) -> None:
        super().__init__()
        self.encoder, self.temperature = encoder, temperature
        self.frames, self.side, self.patch = frames, side, patch
        read = nn.Conv2d((side // STRIDE) ** 2, 32, 1)
        pose = nn.Linear(64, 3)
        nn.init.zeros_(pose.weight)
        nn.init.zeros_(pose.bias)
        self.placement = nn.Sequential(
            read, nn.ReLU(), nn.Conv2d(32, 16, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), pose
        )

    def sample(self, clip: Clip, random: np.random.Generator) -> dict[str, NDArray[Any]]:
        frames = np.stack(tube(clip, self.frames, self.side, random))
        left, top = corner = random.integers(self.side - self.patch + 1, size=2)
        pose = np.append((2 * corner + self.patch) / self.side - 1, 0).astype(np.float32)
        return {"frames": frames, "patch": frames[-1, top : top + self.patch, left : left + self.patch], "pose": pose}

    def encode(self, pictures: Tensor) -> Tensor:
        return F.avg_pool2d(self.encoder(as_images(pictures)), STRIDE // self.encoder.stride)

    def track(self, patch: Tensor, frame: Tensor) -> tuple[Tensor, Tensor]:
        """Where the patch's features lie in the frame's, as (B, 3) x, y in [-1, 1] and angle, and what is there."""
        affinity = torch.einsum("bcn,bchw->bnhw", frame.flatten(2), patch / self.temperature).softmax(1)
        # The head only corrects the soft-argmax position. If it regresses the whole pose, random features never learn.
        edge = 1 - STRIDE / self.side
        steps = torch.linspace(-edge, edge, frame.shape[-1], device=frame.device)
        places = F.pad(torch.cartesian_prod(steps, steps).flip(1), (0, 1))  # (h w, 3)
        pose = (affinity.float().mean((2, 3))[..., None] * places).sum(1) + self.placement(affinity).float()
        return pose, unit(F.grid_sample(frame.float(), self._grid(pose), padding_mode="border", align_corners=False))

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        maps, patch, home = self.encode(batch["frames"]), self.encode(batch["patch"]), self._grid(batch["pose"])
        # Centring stops the features from collapsing under the similarity loss.
        mean = maps.mean((0, 2, 3), keepdim=True)
        frames = unit(maps - mean).unflatten(0, (-1, self.frames)).unbind(1)[::-1]  # latest first
        patch = unit(patch - mean)
        long, skip, similarity = [], [], []
        back = patch
        for depth in range(1, self.frames):
            forth = back = self.track(back, frames[depth])[1]
            for frame in frames[depth - 1 :: -1]:
                pose, forth = self.track(forth, frame)
            long.append(F.mse_loss(self._grid(pose), home))
            jumped = self.track(patch, frames[depth])[1]
            skip.append(F.mse_loss(self._grid(self.track(jumped, frames[0])[0]), home))
            similarity.append(SIMILARITY_WEIGHT * (1 - (jumped * patch).sum(1).mean()))
        terms = {"long cycle": long, "skip cycle": skip, "similarity": similarity}
        return {name: torch.stack(values).mean() for name, values in terms.items()}

    def _grid(self, pose: Tensor) -> Tensor:
        """(B, h, w, 2) the places of a patch's cells."""
        x, y, angle = pose.unbind(1)
        cos, sin = (part * self.patch / self.side for part in (angle.cos(), angle.sin()))
        affine = torch.stack([cos, -sin, x, sin, cos, y], 1).view(-1, 2, 3)
        with torch.autocast(pose.device.type, enabled=False):
            return F.affine_grid(affine, [len(pose), 1, *[self.patch // STRIDE] * 2], align_corners=False)
