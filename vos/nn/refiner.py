"""The network that redraws one small object's outline from a close-up of it."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

SIDE = 96
"""The side of a close-up, in pixels. The rest name its channels."""
PICTURE, FIRST_PICTURE = slice(0, 3), slice(7, 10)
FOREGROUND, OWN, OTHERS, COLOUR = range(3, 7)
"""The tracker's foreground, this object's and the others' masks, and the colour model's foreground probability."""
FIRST_OWN, FIRST_OTHERS, AGREEMENT, HISTORY = range(10, 14)
"""The first frame's masks warped to this one, the warp's agreement, and a fading history of the object's mask."""
CHANNELS = 14


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


class Refiner(nn.Module):
    """(K, SIDE, SIDE, CHANNELS) bytes to (K, SIDE, SIDE) logits. Untrained, it repeats the tracker's masks."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = width, 3 * width // 2, 2 * width, 3 * width
        self.stem = nn.Conv2d(CHANNELS, width, 2, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(_layer(inputs, outputs, 2), _layer(outputs, outputs)) for inputs, outputs in pairwise(widths)
        )
        self.first = nn.Sequential(nn.ReLU(True), _layer(width, width))
        self.narrow = nn.ModuleList(nn.Conv2d(wide, less, 1) for less, wide in pairwise(widths))
        self.up = nn.ModuleList(_layer(count, count) for count in widths[:-1])
        self.out = nn.Conv2d(width, 4, 1)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    @property
    def has_learnt(self) -> bool:
        return bool(self.out.weight.any())

    def forward(self, closeups: Tensor) -> Tensor:
        maps = closeups.to(self.out.weight.dtype).sub(127.5).div_(127.5).permute(0, 3, 1, 2)
        levels = [self.first(self.stem(maps))]
        for layer in self.down:
            levels.append(layer(levels[-1]))
        hidden = levels.pop()
        for narrow, layer in zip(self.narrow[::-1], self.up[::-1], strict=True):
            hidden = layer(levels.pop() + F.interpolate(narrow(hidden), scale_factor=2.0))
        return 2 * F.pixel_shuffle(self.out(hidden), 2)[:, 0].float() + 2 * maps[:, OWN].float()
