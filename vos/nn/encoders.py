"""The encoder: layers of pretrained backbones and the pixels' colour, joined into one unit-length feature map."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional as F

from vos.nn.head import Head
from vos.nn.layers import Branch, Layers, OwnNetwork
from vos.nn.maps import colours, resize, unit
from vos.nn.refiner import Refiner
from vos.nn.weights import DESCRIPTION, WEIGHTS, load_weights, read_config, save_model

KIND = "encoder"
COLOUR_WEIGHT = 1 / 6


class Description(BaseModel):
    """The `config` of an encoder's `model.json`."""

    branch: Branch
    colour: float = COLOUR_WEIGHT
    """The colour's share of the similarity."""
    head: int = 0
    """The width of the head that pretraining fits; 0 for none."""
    refiner: int = 0
    """The width of the outline refiner that pretraining fits; 0 for none."""


class PyramidEncoder(nn.Module):
    """(B, 3, H, W) RGB in [0, 1] to (B, C, H / stride, W / stride) unit features.

    `main` replaces the pretrained backbone that `about` names.
    """

    def __init__(self, about: Description, *, stride: int = 4, main: Layers | OwnNetwork | None = None) -> None:
        super().__init__()
        self.stride = stride
        self.branches = nn.ModuleList([main := main or Layers(about.branch)])
        self.about = about.model_copy(update={"branch": main.branch})
        self.head = Head(main.channels, about.head) if about.head and isinstance(main, Layers) else None
        self.refiner = Refiner(about.refiner) if about.refiner else None

    def join(self, branch: Branch) -> None:
        """Add another backbone's features."""
        self.branches.append(Layers(branch))

    def levels(self, images: Tensor, *, all_branches: bool = True) -> list[Tensor]:
        """The parts of the feature, each at its own resolution, with a squared norm of its share of the similarity.

        Without `all_branches`, the backbones that `join` added are left out.
        """
        levels: list[Tensor] = []
        for layers in cast(Sequence[Layers], self.branches if all_branches else self.branches[:1]):
            maps = layers(images)
            if self.head is not None and not levels:
                maps = self.head(images, maps)
            # Scaled after the head, which would otherwise learn to drown the deeper layers.
            levels += [unit(level) * (layers.branch.weight / len(maps)) ** 0.5 for level in maps]
        if self.about.colour:
            # As angles, so that the dot product falls with the distance between two colours.
            angles = colours(F.avg_pool2d(images, self.stride))
            level = torch.cat([angles.sin(), angles.cos()], 1) * (self.about.colour / angles.shape[1]) ** 0.5
            levels.append(level.to(levels[0].dtype))
        return levels

    def forward(self, images: Tensor) -> Tensor:
        size = [side // self.stride for side in images.shape[-2:]]
        return unit(joined(self.levels(images), size))

    def save(self, folder: Path) -> None:
        save_model(folder, KIND, self.about.model_dump(), self.state_dict())


def describe(branch: Branch) -> Description:
    """The default layers get the colour features too. Chosen layers do not, so that they can be scored alone."""
    return Description(branch=branch, colour=0 if branch.layers else COLOUR_WEIGHT)


def joined(levels: Sequence[Tensor], size: Sequence[int]) -> Tensor:
    return torch.cat([resize(level, size) for level in levels], 1)


def is_run(name: str) -> bool:
    """Whether `name` is meant as a pretraining run's folder, and not as a timm name or weights folder."""
    folder = Path(name)
    return (folder / DESCRIPTION).exists() or (folder.is_dir() and not (folder / WEIGHTS).exists())


def load_run(folder: str, *, stride: int = 4) -> PyramidEncoder:
    """The encoder that `vos pretrain` left in `folder`. It holds its backbone's weights, so needs no hub."""
    about = read_config(folder, KIND, Description)
    encoder = PyramidEncoder(about, stride=stride, main=Layers(about.branch, pretrained=False))
    load_weights(folder, encoder)
    return encoder
