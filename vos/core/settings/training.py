"""Settings of the one training loop. Each trained stage extends them and changes the defaults."""

from typing import Annotated, Literal

from pydantic import Field

from vos.core.settings.base import Device, Precision, Settings

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]


class TrainingSettings(Settings):
    """How long and how fast a network learns."""

    steps: Count = 1000
    """How many batches to learn from."""
    minutes: Positive | None = None
    """Give the whole command this long, instead of a number of steps."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Fixes the starting weights and every batch."""
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "adamw"
    """sgd has momentum 0.9."""
    learning_rate: Positive = 1e-3
    """The peak learning rate."""
    weight_decay: Weight = 1e-4
    """Biases and normalisation layers are exempt."""
    schedule: Literal["cosine", "constant"] = "cosine"
    """How the rate changes after the warm-up."""
    warmup: Share = 0.05
    """The share of the budget over which the rate rises."""
    clip_norm: Positive = 5.0
    """The gradient's norm is clipped to this."""
    probes: Count = 8
    """How many times the model is scored, besides once before training."""
    checkpoint_seconds: Weight = 60
    """Seconds between checkpoints."""
    device: Device = "auto"
    """auto, cpu, mps, cuda or cuda:N."""
    precision: Precision = "auto"
    """auto uses bf16 only where the hardware is faster for it."""
