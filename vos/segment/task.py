"""Learning a frame model from examples, as a task for the training loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from vos.core.settings.segment import TrainSettings
from vos.nn.backbones import architecture
from vos.nn.device import Compute
from vos.nn.weights import save_model
from vos.segment.crops import Crops
from vos.segment.examples import Example, working_size
from vos.segment.model import KIND, Description, predict
from vos.segment.network import Architecture, FrameNetwork
from vos.segment.objectives import build_objective
from vos.segment.validation import Validation
from vos.training import Task

VIDEO_THRESHOLD = 0.4
"""The highest threshold for a tracker."""


@dataclass(frozen=True, kw_only=True)
class Material:
    """What a frame model learns from, at its working scale."""

    training: Sequence[Example]
    held_out: Sequence[Example] = ()
    labels: str
    """Where the outlines came from: masks, points or examples."""
    fruit_size: float
    """A typical fruit's width before the pictures were scaled."""
    classes: Sequence[str] = ()
    signatures: Sequence[str] = ()
    """Of the training pictures, or of an even sample."""


def build_task(material: Material, settings: TrainSettings, compute: Compute, *, sizes: bool = True) -> Task:
    """Without `sizes` the network has only the four outputs of version 0.1."""
    training, from_points = material.training, material.labels == "points"
    classes = material.classes if sizes and not (from_points and settings.point_loss == "lc-fcn") else ()
    changes = {"encoder": architecture(settings.encoder), "sizes": sizes, "classes": classes}
    shape = Architecture.model_validate(settings.model_dump() | changes)
    network = FrameNetwork(shape, pretrained=settings.encoder if settings.pretrained else None)
    if settings.pretrained and settings.frozen_stride:
        network.freeze(settings.frozen_stride)
    objective = build_objective(network, settings, from_points=from_points)
    size = working_size(material.fruit_size)
    crops = Crops(training, size, settings)
    about = Description(
        architecture=shape,
        labels=material.labels,
        fruit_size=material.fruit_size,
        working_size=size,
        has_centres=objective.trains_centres,
        trained_on=list(material.signatures),
    )
    validation = Validation(material.held_out, training, partial(predict, network, about, compute, fruit_size=size))

    def calibrate() -> None:
        about.threshold = validation.threshold()
        about.video_threshold = min(about.threshold, VIDEO_THRESHOLD)
        about.usual_size, about.least_size = validation.sizes()

    return Task(
        module=network,
        objective=objective,
        batches=crops,
        save=lambda folder: save_model(folder, KIND, about.model_dump(), network.state_dict()),
        probe=validation.iou if material.held_out else None,
        score_name="IoU with the regions grown from the points" if from_points else "fruit IoU",
        calibrate=calibrate,
        picture=validation.picture,
        rate_factors={"encoder.": settings.encoder_rate},
    )
