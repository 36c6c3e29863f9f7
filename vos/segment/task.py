"""Training a frame model, as a task for the training loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from vos.core.settings.segment import TrainSettings
from vos.nn.backbones import architecture
from vos.nn.device import Compute
from vos.nn.weights import save_model
from vos.segment.crops import Crops
from vos.segment.model import KIND, Description, predict
from vos.segment.network import Architecture, FrameNetwork
from vos.segment.objectives import build_objective
from vos.segment.samples import Sample, working_size
from vos.segment.validation import Validation
from vos.training import Task

VIDEO_THRESHOLD = 0.4
"""The highest threshold for a tracker."""


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """What a frame model learns from, at its working scale."""

    training: Sequence[Sample]
    held_out: Sequence[Sample] = ()
    labels: str
    """Where the outlines came from: masks, points or examples."""
    fruit_size: float
    """A typical fruit's width before the pictures were scaled."""
    classes: Sequence[str] = ()
    hashes: Sequence[str] = ()
    """Perceptual hashes of the training pictures, or of an even sample."""


def build_task(data: TrainingData, settings: TrainSettings, compute: Compute, *, sizes: bool = True) -> Task:
    """Without `sizes` the network has no size or class outputs, as a stopped run of version 0.1 needs."""
    training, from_points = data.training, data.labels == "points"
    classes = data.classes if sizes and not (from_points and settings.point_loss == "lc-fcn") else ()
    changes = {"encoder": architecture(settings.encoder), "sizes": sizes, "classes": classes}
    shape = Architecture.model_validate(settings.model_dump() | changes)
    network = FrameNetwork(shape, pretrained=settings.encoder if settings.pretrained else None)
    if settings.pretrained and settings.frozen_stride:
        network.freeze(settings.frozen_stride)
    objective = build_objective(network, settings, from_points=from_points)
    size = working_size(data.fruit_size)
    crops = Crops(training, size, settings)
    about = Description(
        architecture=shape,
        labels=data.labels,
        fruit_size=data.fruit_size,
        working_size=size,
        has_centres=objective.trains_centres,
        trained_on=list(data.hashes),
    )
    validation = Validation(data.held_out, training, partial(predict, network, about, compute, fruit_size=size))

    def calibrate() -> None:
        about.threshold = validation.threshold()
        about.video_threshold = min(about.threshold, VIDEO_THRESHOLD)
        about.usual_size, about.least_size = validation.sizes()

    return Task(
        module=network,
        objective=objective,
        batches=crops,
        save=lambda folder: save_model(folder, KIND, about.model_dump(), network.state_dict()),
        probe=validation.iou if data.held_out else None,
        score_name="IoU with the regions grown from the points" if from_points else "fruit IoU",
        calibrate=calibrate,
        picture=validation.picture,
        rate_factors={"encoder.": settings.encoder_rate},
    )
