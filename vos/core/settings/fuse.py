"""Settings of `vos fuse` and `vos run`."""

from typing import Annotated, Literal

from pydantic import Field

from vos.core.settings.base import Settings
from vos.core.settings.job import JobSettings
from vos.core.settings.propagate import Preset, PropagateSettings
from vos.core.settings.training import Count, Positive, Share, TrainingSettings, Weight

MEAN_WEIGHT = 0.4


class CountSettings(Settings):
    """How detections become a count."""

    min_score: Annotated[float, Field(allow_inf_nan=False)] | None = None
    """The score needed to start a track, and its mean score to count. By default 0.5, or 0.25 for --detections."""
    min_frames: Count | None = None
    """Count a fruit once it has shown in this many frames. By default, once it has been detected for 0.15 seconds."""
    detect_every: Weight | None = None
    """Seconds between frame-model passes; flow fills in between. By default 0.06, or 0 in a folder of frames."""
    classes: tuple[str, ...] | None = None
    """Count only these of the detector's classes."""


class RunSettings(JobSettings, CountSettings):
    """How a video becomes tracked, counted fruit."""

    direction: Literal["forward", "backward"] = "forward"
    """Which way the video is read."""
    classes: tuple[str, ...] | None = None
    """Count only these of the detector's classes, and follow only these of a label file's."""
    instances: bool = True
    """Make each blob of a two-valued mask an object of its own."""
    zoom: Annotated[float, Field(ge=0, le=8)] = 0
    """As in `vos propagate`, but 0: new fruit may turn up anywhere."""
    weight: Share = MEAN_WEIGHT
    """Without a fusion network, propagation's weight in the mean. From 0.5 on, no new fruit can start."""
    fruit_size: Positive | None = None
    """A typical fruit's width in pixels, if it is far from that in the frame model's training pictures."""
    boxes_only: bool = False
    """Write only the tables, with no masks and no overlay."""

    @property
    def asks_for_propagation(self) -> bool:
        """Whether the user chose anything that only propagation uses."""
        chosen = self.model_fields_set & {*PropagateSettings.model_fields, "weight"}
        return bool(chosen - {"device", "precision"})

    def tracker(self) -> PropagateSettings:
        return super().tracker().model_copy(update={"zoom": self.zoom})


class FuseSettings(TrainingSettings):
    """How the fusion network learns."""

    steps: Count = 1500
    """How many batches to learn from."""
    batch: Count = 8
    """Crops a step, in each process."""
    learning_rate: Positive = 3e-3
    """The peak learning rate."""
    width: Annotated[int, Field(ge=16, multiple_of=16)] = 32
    """The common width that both predictions are projected to."""
    frames: Annotated[int, Field(ge=10)] = 800
    """The most frames that are tracked to make the inputs."""
    preset: Preset = "fast"
    """The tracker that the network will be used with."""
    encoder: str | None = None
    """That tracker's encoder."""
    fruit_size: Positive | None = None
    """A typical fruit's width in pixels, if it is far from that in the frame model's training pictures."""
    classes: tuple[str, ...] | None = None
    """Only the objects that the label files give these names are fruit."""
