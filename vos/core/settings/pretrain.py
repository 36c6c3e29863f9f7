"""Settings of `vos pretrain`."""

from typing import Annotated, Literal, Self

from pydantic import Field

from vos.core.errors import VosError
from vos.core.settings.base import LIGHT_BACKBONE
from vos.core.settings.training import Count, Positive, Share, TrainingSettings, Weight

_FOR_FEATURES = {
    "steps": 400,
    "batch": 4,
    "learning_rate": 2e-3,
    "weight_decay": 1e-4,
    "head": 64,
    "optimizer": "adamw",
}


class PretrainSettings(TrainingSettings):
    """How an encoder learns correspondence from unlabelled video."""

    objective: Literal["outlines", "timecycle", "walk"] = "outlines"
    """The outline cycle fits a refiner of masks. TimeCycle and the random walk fit features."""
    encoder: str = LIGHT_BACKBONE
    """The timm name or weights folder to start from."""
    from_scratch: bool = False
    """For features: start from random weights, and train the whole backbone at stride 8, with no head."""
    layers: tuple[int, ...] | None = None
    """The backbone's stages to match on, alone. By default colour and strides 4 to 16, or to 32 for MobileNetV3."""
    steps: Count = 1400
    """How many batches to learn from. For features, the default is 400."""
    batch: Count = 32
    """Close-ups a step, in each process. For features it counts clips, and the default is 4."""
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    """For features, the default is adamw."""
    learning_rate: Positive = 6e-3
    """The peak learning rate. For features, the default is 0.002."""
    weight_decay: Weight = 0.05
    """Biases and normalisation layers are exempt. For features, the default is 0.0001."""
    head: Annotated[int, Field(ge=0)] = 32
    """The width of the refiner. For features it is that of the head on the backbone, and the default is 64."""
    backbone_rate: Weight = 0.0
    """For features: the backbone's learning rate, as a share of the head's; 0 freezes it."""
    temperature: Positive = 0.05
    """For features: of the softmax over matches."""
    cycle_frames: Annotated[int, Field(ge=2, le=6)] = 3
    """How many frames a `timecycle` or `walk` cycle spans."""
    crop: Annotated[int, Field(ge=32, le=256, multiple_of=16)] = 128
    """The side of the frames' crops in a `walk`, in pixels. For `timecycle`, the default is 256."""
    patch: Annotated[int, Field(ge=16, multiple_of=8)] = 80
    """The side of the patch that `timecycle` tracks, in pixels."""
    edge_dropout: Share = 0.1
    """The share of a `walk`'s edges that are cut."""
    probes: Count = 3
    """How many times the encoder is scored, besides once before training."""
    least_gain: float = 0.5
    """The unchanged encoder is kept unless the probe's J&F rises by more than this."""
    reader: Literal["av", "decord"] = "av"
    """decord is an extra, and is used only for the files that it reads exactly."""

    @property
    def refines(self) -> bool:
        return self.objective == "outlines"

    def for_objective(self) -> Self:
        """These settings, with the objective's own defaults for those that were not given."""
        if self.refines:
            if self.backbone_rate or self.from_scratch or not self.head:
                raise VosError("the outline cycle trains only a refiner", "Add --objective walk, or timecycle.")
            return self
        defaults = _FOR_FEATURES | ({"head": 0, "backbone_rate": 1.0} if self.from_scratch else {})
        if self.objective == "timecycle":
            defaults["crop"] = 256
        chosen = self.model_copy(update=defaults | self.model_dump(exclude_unset=True))
        if not chosen.head and not chosen.backbone_rate:
            raise VosError("with no head and a frozen backbone, nothing learns", "Raise --head or --backbone-rate.")
        if self.objective == "timecycle" and chosen.patch >= chosen.crop:
            raise VosError("the patch is no smaller than the crop that it is tracked in", "Lower --patch.")
        return chosen
