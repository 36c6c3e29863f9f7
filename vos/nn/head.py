"""The small network that pretraining fits on top of a backbone."""

from collections.abc import Sequence

from torch import Tensor, nn

from vos.nn.maps import colours, resize, unit


class Head(nn.Module):
    """Corrects the finest layer from all the layers and the pixels. Untrained, it changes nothing."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.sides = nn.ModuleList(nn.Conv2d(count, width, 1) for count in channels)
        self.pixels = nn.Conv2d(4, width, 4, stride=4)
        self.mix = nn.Sequential(nn.ReLU(), nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate"), nn.ReLU())
        self.out = nn.Conv2d(width, channels[0], 1)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor, levels: list[Tensor]) -> list[Tensor]:
        size = levels[0].shape[-2:]
        hidden = resize(self.pixels(colours(images).to(levels[0].dtype)), size)
        for side, level in zip(self.sides, levels, strict=True):
            hidden = hidden + resize(side(unit(level) * level.shape[1] ** 0.5), size)
        typical = levels[0].square().mean(1, keepdim=True).add(1e-6).sqrt().to(hidden.dtype)
        return [levels[0] + self.out(hidden + self.mix(hidden)) * typical, *levels[1:]]
