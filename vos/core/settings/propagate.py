"""Settings of the trackers."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vos.core.errors import VosError
from vos.core.settings.base import LIGHT_BACKBONE, Device, Precision, Settings

Preset = Literal["fast", "accurate", "sam2"]
RESNET = "resnet18.a1_in1k"
_PRESETS = {
    "fast": {
        "second_encoder": "",
        "channels": 128,
        "radius": 5,
        "older_frames": 1,
        "object_cells": 4,
        "enough_cells": 0,
    },
    "accurate": {
        "second_encoder": "vit_small_patch14_reg4_dinov2.lvd142m",
        "channels": 256,
        "radius": 6,
        "older_frames": 3,
        "object_cells": 16,
        "enough_cells": 0,
    },
}


class PropagateSettings(Settings):
    """How masks are carried through a video."""

    preset: Preset = "fast"
    """The tracker. `fast` and `accurate` learnt from no masks; `sam2` did."""
    encoder: str | None = None
    """A timm name, a weights folder or file, or a pretraining run. For `sam2`, a checkpoint's name or folder."""
    device: Device = "auto"
    """auto, cpu, mps, cuda or cuda:N."""
    precision: Precision = "auto"
    """auto uses bf16 only where the hardware is faster for it."""

    # The rest are for `fast` and `accurate`. None leaves a choice to the preset.
    architecture: str | None = None
    """The timm name of the network whose state dict is in the file `encoder`. By default resnet18."""
    second_encoder: str | None = None
    """A timm network whose features join the encoder's unless the objects are small. `accurate` has DINOv2-S."""
    layers: tuple[int, ...] | None = None
    """The stages or blocks of a timm encoder to match on; -1 is the last. A run brings its own."""
    dilate: bool = False
    """Keep a convolutional timm encoder's deep layers at stride 8."""
    stride: Literal[2, 4, 8, 14, 16] = 4
    """A cell's side, in the pixels that the encoder sees."""
    channels: Annotated[int, Field(ge=0)] | None = None
    """How many principal components of the features to match on; 0 keeps them all."""
    pixels: Annotated[int, Field(ge=64 * 64, le=2**23)] = 480 * 864
    """How many pixels the encoder sees. It sees up to four times more where small objects need it."""
    object_cells: Annotated[int, Field(ge=1, le=64)] | None = None
    """How many cells wide a typical object should be, which decides whether it needs more pixels."""
    enough_cells: Annotated[int, Field(ge=0)] | None = None
    """The encoder sees fewer than `pixels` if that leaves every object this many cells wide; 0 never."""
    zoom: Annotated[float, Field(ge=0, le=8)] = 2.0
    """The most that the region round the objects is enlarged; 0 always looks at the whole frame."""
    search: Literal["follow", "circle", "square"] = "follow"
    """`follow` moves the search with each object; the others are the fixed windows of the published protocols."""
    radius: Annotated[int, Field(ge=1, le=64)] | None = None
    """How many cells away a match may lie."""
    search_anchor_everywhere: bool = False
    """With a fixed window, lift its limit on the frames with given masks."""
    exact_crw: bool = False
    """As in CRW's code: frames keep their size, deep layers drop their strides, and frame 0 pads the context."""
    exact_dino: bool = False
    """As in DINO's code: frames are 480 by a multiple of 64, a cell has one first label, and the last norm is kept."""
    recent_frames: Annotated[int, Field(ge=1, le=64)] = 1
    """How many of the latest frames are matched against."""
    older_frames: Annotated[int, Field(ge=0, le=64)] | None = None
    """How many older ones are, every fifth."""
    topk: Annotated[int, Field(ge=1, le=64)] = 5
    """How many matches vote for a cell's label."""
    temperature: Annotated[float, Field(gt=0)] = 0.05
    """Lower gives the best match more of the vote."""
    anchor_bonus: Annotated[float, Field(ge=0, le=2)] = 0.14
    """Added to the similarity with a frame whose mask was given, against drift."""
    appearance: Annotated[float, Field(ge=0, le=2)] = 0.4
    """The weight of an object-or-background classifier fitted to the given mask; 0 leaves it out."""
    decision: Literal["refined", "argmax", "minmax"] = "refined"
    """How soft labels become a mask. `minmax` first stretches each object's map, as DINO's protocol does."""

    @model_validator(mode="after")
    def _protocols_have_fixed_windows(self) -> Self:
        if (self.exact_crw or self.exact_dino) and self.search == "follow":
            name = "crw" if self.exact_crw else "dino"
            raise VosError(f"exact_{name} is for a fixed search window", f"Start from --config eval/{name}.toml.")
        return self

    @property
    def backbone(self) -> str:
        """The network that stands in for `encoder`. Settings that choose layers mean ResNet-18's, as CRW's do."""
        return RESNET if self.layers or self.dilate or self.exact_crw else LIGHT_BACKBONE

    def with_preset(self) -> Self:
        """These settings, with the preset's value wherever there was None."""
        preset = _PRESETS.get(self.preset, {})
        return self.model_copy(update={name: value for name, value in preset.items() if getattr(self, name) is None})
