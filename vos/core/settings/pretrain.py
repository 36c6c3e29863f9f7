"""Settings of `vos pretrain`."""

from typing import Annotated, Literal, Self

from pydantic import Field

from vos.core.errors import VosError
from vos.core.settings.propagate import FAST_BACKBONE
from vos.core.settings.training import Count, Positive, Share, TrainingSettings, Weight

_FOR_FEATURES = {"steps": 400, "batch": 4, "learning_rate": 2e-3, "weight_decay": 1e-4, "head": 64}


class PretrainSettings(TrainingSettings):
    """How an encoder learns correspondence from unlabelled video."""

    objective: Literal["outlines", "regions", "timecycle", "walk"] = "outlines"
    """The outline cycle fits a refiner of masks. The region cycle, TimeCycle and the random walk fit features."""
    encoder: str = FAST_BACKBONE
    """The timm name or weights folder to start from."""
    steps: Count = 4000
    """How many batches to learn from. For features, the default is 400."""
    batch: Count = 32
    """Close-ups a step, in each process. For features it counts clips, and the default is 4."""
    learning_rate: Positive = 4e-3
    """The rate at the top of the schedule. For features, the default is 0.002."""
    weight_decay: Weight = 0.05
    """Biases and normalisation layers are exempt. For features, the default is 0.0001."""
    head: Count = 32
    """The width of the refiner. For features it is that of the head on the backbone, and the default is 64."""
    backbone_rate: Weight = 0.0
    """For features: the backbone's learning rate, as a share of the head's; 0 freezes it."""
    temperature: Positive = 0.05
    """For features: of the softmax over matches."""
    cycle_frames: Annotated[int, Field(ge=2, le=6)] = 3
    """How many frames a `timecycle` or `walk` cycle spans."""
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
        if not self.refines:
            return self.model_copy(update=_FOR_FEATURES | self.model_dump(exclude_unset=True))
        if self.backbone_rate:
            raise VosError("the outline cycle does not train the backbone", "Add --objective regions, or timecycle.")
        return self
