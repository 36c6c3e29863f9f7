"""Settings of `vos pretrain`."""

from typing import Annotated, Literal

from pydantic import Field

from vos.core.settings.propagate import FAST_BACKBONE
from vos.core.settings.training import Count, Positive, Share, TrainingSettings, Weight


class PretrainSettings(TrainingSettings):
    """How an encoder learns correspondence from unlabelled video."""

    objective: Literal["regions", "timecycle", "walk"] = "regions"
    """The region cycle, TimeCycle, or the contrastive random walk."""
    encoder: str = FAST_BACKBONE
    """The timm name or weights folder to start from."""
    steps: Count = 400
    """How many batches to learn from."""
    batch: Count = 4
    """Clips a step, in each process."""
    learning_rate: Positive = 2e-3
    """The rate at the top of the schedule."""
    backbone_rate: Weight = 0.0
    """The backbone's learning rate, as a share of the head's; 0 freezes it."""
    head: Count = 64
    """The width of the head on top of the backbone."""
    temperature: Positive = 0.05
    """Of the softmax over matches."""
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
