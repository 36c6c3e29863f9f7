"""A trained frame model, and its description on disk."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Annotated, Any

import cv2
import numpy as np
import torch
from pydantic import BaseModel, Field

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.settings.base import Device, Precision
from vos.core.settings.segment import SegmentSettings
from vos.core.types import Detections, Frame, Mask, PathArg, Probability
from vos.io.images import MAX_PIXELS
from vos.nn.device import Compute
from vos.nn.weights import load_weights, read_config
from vos.segment.autoscale import may_be_large, preview_crop, search_scale, size_from_preview
from vos.segment.image_hash import matches_any
from vos.segment.instances import THRESHOLD, FruitMaps
from vos.segment.network import CELL, CENTRE, CLASSES, FRUIT, OFFSET, OFFSET_UNIT, SIZE, Architecture, FrameNetwork
from vos.segment.tiling import run_tiled
from vos.vision.scaling import shrink

KIND = "segmenter"


class Description(BaseModel):
    """The `config` of a frame model's `model.json`."""

    architecture: Architecture
    labels: str
    """What it learnt from: masks, points or examples."""
    fruit_size: float = Field(gt=0, allow_inf_nan=False)
    """A typical fruit's width in the training pictures, in pixels."""
    working_size: float = Field(gt=0, le=1000)
    """Pictures are scaled to make a typical fruit this wide."""
    has_centres: bool
    threshold: float = THRESHOLD
    """The height of a centre peak that scores 0.5, tuned for the least count error."""
    video_threshold: float | None = Field(default=None, gt=0, lt=1)
    """The same for a tracker. Without it, `threshold`."""
    usual_size: float | None = Field(default=None, gt=0, le=1000)
    """`autoscale.apparent_size` of a typical training picture. Without it, there is no scale search."""
    least_size: float | None = Field(default=None, gt=0, le=1000)
    """That of the training picture with the smallest fruit."""
    trained_on: list[Annotated[str, Field(pattern="^[0-9a-f]+$")]] = []
    """Perceptual hashes of the training pictures: all, or an even sample of a large set."""


class FrameModel:
    """Finds fruit in single frames or photos of any size, with the model that `vos train` left in `run`.

    A frame is (H, W, 3) uint8 RGB. Give `fruit_size`, a typical fruit's width in pixels, if it is under a third of
    that in training, or over three times.

        model = vos.FrameModel("runs/apples")
        count = model.instances(vos.Video("tree.jpg")[0]).max()
    """

    @takes_paths
    def __init__(
        self, run: PathArg, *, device: Device = "auto", precision: Precision = "auto", fruit_size: float | None = None
    ) -> None:
        settings = SegmentSettings.load(device=device, precision=precision, fruit_size=fruit_size)
        self.run = run
        self.description = read_config(run, KIND, Description)
        self.fruit_size = settings.fruit_size or self.description.fruit_size
        self.classes = self.description.architecture.classes
        """Their names, if it tells several apart."""
        self.compute = Compute.choose(settings.device, settings.precision)
        self.network = FrameNetwork(self.description.architecture)
        load_weights(run, self.network)
        self.network.to(self.compute.device).eval()
        self.uses_onnx = self.compute.device.type == "cpu" and settings.precision != "bf16"

    def __call__(self, frame: Frame) -> Probability:
        """The (H, W) float32 probability that each pixel shows fruit."""
        return self.maps(frame).probability

    def instances(self, frame: Frame, *, flips: bool = False) -> Mask:
        """An (H, W) mask with one id a fruit, from 1 to the count, and 0 for background."""
        return self.maps(frame, flips=flips).instances()

    def detect(self, frame: Frame) -> Detections:
        """(K, 4) boxes in pixels, scores from 0.2, classes and a mask. In a single photo, count scores from 0.5."""
        return self.maps(frame).detections()

    def was_trained_on(self, frame: Frame) -> bool:
        """Whether this is a training picture, perhaps re-encoded or resized. A crop of one is not recognised."""
        return matches_any(frame, self.description.trained_on)

    def maps(self, frame: Frame, *, flips: bool = False, turn: int = 0, start: float | None = None) -> FruitMaps:
        """The network's outputs, which give `.probability` (H, W), `.instances()` and `.detections()` from one pass.

        `flips` averages four mirrored copies, which is a little more accurate. Otherwise `turn` (0 to 3) picks one of
        them, so that a video can average over time at no cost. Fruit far from the training size take further passes at
        other scales; in a video, give the previous maps' `fruit_size` as `start` to begin at the right one.
        """
        return self._maps(frame, flips=flips, turn=turn, start=start)

    def maps_of_each(self, frames: Iterable[Frame], *, flips: bool = False) -> Iterator[FruitMaps]:
        """`maps` of each frame in turn. It is quicker on large frames while their fruit keep the training size."""
        expect_usual = False
        for frame in frames:
            maps = self._maps(frame, flips=flips, expect_usual=expect_usual)
            expect_usual = maps.fruit_size == self.fruit_size
            yield maps

    def _maps(
        self, frame: Frame, *, flips: bool, turn: int = 0, start: float | None = None, expect_usual: bool = False
    ) -> FruitMaps:
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
            raise VosError(f"a frame is {frame.dtype} of shape {frame.shape}", "Give (H, W, 3) RGB as uint8.")
        about, size = self.description, self.fruit_size
        run = partial(predict, self.network, about, self.compute, exported=self.uses_onnx)
        if (usual := about.usual_size) is None:
            return run(frame, size, flips=flips, turn=turn)
        run_whole = cache(partial(run, frame, turn=turn))
        preview = preview_crop(frame, about.working_size / size) if start is None and not flips else None
        # A preview saves a whole pass where fruit are large. Where they probably are not, the whole pass goes first.
        if preview is not None and (not expect_usual or may_be_large(run_whole(size), usual)):
            start = size_from_preview(run(preview, size), usual)
        maps = search_scale(run_whole, size, start or size, usual, about.least_size or usual)
        return run(frame, maps.fruit_size, flips=True) if flips else maps


def open_model(model: PathArg | FrameModel, **settings: Any) -> FrameModel:
    """Load the model in a run folder. One that is loaded already is reused, unless `fruit_size` is given."""
    given: Any = model
    if hasattr(given, "detect") and settings.get("fruit_size") is None:
        return given
    return FrameModel(getattr(given, "run", given), **settings)


def predict(
    network: FrameNetwork,
    about: Description,
    compute: Compute,
    frame: Frame,
    fruit_size: float,
    *,
    flips: bool = False,
    turn: int = 0,
    exported: bool = False,
) -> FruitMaps:
    """Apply a network in eval mode to a frame whose fruit are about `fruit_size` pixels wide."""
    scaled = rescale(frame, about.working_size / fruit_size)
    maps = run_tiled(network, scaled, compute, flips=flips, turn=turn, exported=exported)
    # An odd side ends in half a cell, which must not stretch the rest.
    covered = [round(maps.shape[axis + 1] * CELL * frame.shape[axis] / scaled.shape[axis]) for axis in (1, 0)]
    logits = cv2.resize(maps[FRUIT], covered)[: frame.shape[0], : frame.shape[1]]
    return FruitMaps(
        probability=_sigmoid(logits),
        fruit_size=fruit_size,
        threshold=about.threshold,
        video_threshold=about.video_threshold,
        centres=_sigmoid(maps[CENTRE]) if about.has_centres else None,
        offsets=maps[OFFSET] * OFFSET_UNIT if about.has_centres else None,
        sizes=maps[SIZE] if about.has_centres and about.architecture.sizes else None,
        classes=maps[CLASSES] if about.architecture.classes else None,
        class_names=about.architecture.classes,
    )


def _sigmoid(logits: Probability) -> Probability:
    return torch.from_numpy(logits).sigmoid().numpy()  # Several times quicker than SciPy's.


def rescale(frame: Frame, scale: float) -> Frame:
    height, width = (max(1, round(side * scale)) for side in frame.shape[:2])
    if height * width > MAX_PIXELS:
        problem = f"the fruit are so small that a picture would be enlarged to {width}×{height} pixels"
        raise VosError(problem, "Check --fruit-size, or cut the pictures into parts.")
    return shrink(frame, (width, height)) if scale < 1 else cv2.resize(frame, (width, height))
