"""The multimodal transformer of the citrus paper's section III-C, with windowed attention for any frame size."""

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional as F

from vos.core.settings.fuse import MEAN_WEIGHT
from vos.core.types import Evidence
from vos.nn.maps import resize

PATCH = 8
WINDOW = 8
HEAD_WIDTH = 16
DETAIL = 16
STATIC, HISTORY, TEMPORAL, CONFIDENCE, GIVEN = range(5)
RGB = slice(5, 8)


def stack(evidence: Evidence, device: torch.device) -> Tensor:
    """(8, H, W) in [0, 1]."""
    maps = torch.stack([torch.from_numpy(part) for part in evidence[1:]]).to(device)
    return torch.cat([maps, torch.tensor(evidence.frame, device=device).permute(2, 0, 1) / 255])


class _Attention(nn.Module):
    """A pre-norm transformer block whose tokens attend to `context`: another modality's, or their own."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.query, self.pair = nn.LayerNorm(width), nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, tokens: Tensor, context: Tensor) -> Tensor:
        parts = self.query(self.norm(tokens)), *self.pair(self.norm(context)).chunk(2, -1)
        seen = F.scaled_dot_product_attention(*(rearrange(p, "b n (h c) -> b h n c", c=HEAD_WIDTH) for p in parts))
        tokens = tokens + self.out(rearrange(seen, "b h n c -> b n (h c)"))
        return tokens + self.mlp(tokens)


class FusionNetwork(nn.Module):
    """(B, 8, H, W) evidence to (B, H, W) logits. Untrained, it is the weighted mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Tokens are patches of the half-size maps. Each stream has its own maps, and the picture.
        self.static, self.temporal = (nn.Conv1d(count * (PATCH // 2) ** 2, width, 1) for count in (5, 6))
        self.positions = nn.Parameter(0.02 * torch.randn(WINDOW**2, width))
        self.to_static, self.to_temporal, self.joint = _Attention(width), _Attention(width), _Attention(width)
        self.join = nn.Linear(2 * width, width)
        self.spread = nn.Conv2d(width, DETAIL, 3, padding=1)  # It also crosses the windows' borders.
        self.detail = nn.Conv2d(8, DETAIL, 3, padding=1)
        mix = nn.Conv2d(DETAIL, 4, 1)
        nn.init.zeros_(mix.weight)
        nn.init.zeros_(mix.get_parameter("bias"))
        self.mix = nn.Sequential(nn.ReLU(), nn.Conv2d(DETAIL, DETAIL, 3, padding=1), nn.ReLU(), mix)

    def forward(self, evidence: Tensor) -> Tensor:
        height, width = evidence.shape[-2:]
        even = F.pad(evidence, (0, width % 2, 0, height % 2), mode="replicate")
        half = F.interpolate(even, scale_factor=0.5, mode="bilinear")  # The mean of four, quicker than pooling.
        side = PATCH * WINDOW // 2
        half = F.pad(4 * half - 2, (0, -half.shape[-1] % side, 0, -half.shape[-2] % side), mode="replicate")
        grid = {"y": half.shape[-2] // side, "x": half.shape[-1] // side, "i": WINDOW, "j": WINDOW}

        def embed(projection: nn.Module, maps: Tensor) -> Tensor:
            patches = rearrange(maps, "b c (y i p) (x j q) -> (b y x) (c p q) (i j)", **grid)
            return projection(patches).mT + self.positions  # (windows, WINDOW², width)

        static = embed(self.static, torch.cat([half[:, :TEMPORAL], half[:, RGB]], 1))
        temporal = embed(self.temporal, half[:, TEMPORAL:])
        tokens = self.join(torch.cat([self.to_static(static, temporal), self.to_temporal(temporal, static)], -1))
        cells = rearrange(self.joint(tokens, tokens), "(b y x) (i j) c -> b (y i) (x j) c", **grid).permute(0, 3, 1, 2)

        # The network says how far to trust each source at each pixel; the sources supply the full resolution.
        context = resize(self.spread(cells), half.shape[-2:])
        mix = self.mix(context + self.detail(half.contiguous(memory_format=torch.channels_last))).float().contiguous()
        mix = F.interpolate(mix, scale_factor=2, mode="bilinear")[..., :height, :width]
        sources = evidence[:, :CONFIDENCE] - 0.5
        mean = (1 - MEAN_WEIGHT) * sources[:, STATIC] + MEAN_WEIGHT * sources[:, TEMPORAL]
        return 8 * mean + 4 * (mix[:, :3] * sources).sum(1) + 2 * mix[:, 3]
