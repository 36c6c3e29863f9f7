"""Settings of the trackers."""

from typing import Literal

from vos.core.settings.base import Device, Precision, Settings

Preset = Literal["fast", "accurate", "sam2"]


class PropagateSettings(Settings):
    """How masks are carried through a video."""

    preset: Preset = "fast"
    """The tracker. `fast` and `accurate` learnt from no masks; `sam2` did."""
    encoder: str | None = None
    """A timm name, a weights folder or a pretraining run. For `sam2`, a checkpoint's name or folder."""
    device: Device = "auto"
    """auto, cpu, mps, cuda or cuda:N."""
    precision: Precision = "auto"
    """auto uses bf16 only where the hardware is faster for it."""
