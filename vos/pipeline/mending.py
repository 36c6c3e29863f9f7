"""The job behind `vos train --mend`: a frame model and points on its mistakes in, a better model out."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median_low

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.segment import FOR_MENDING, TrainSettings
from vos.core.types import Frame, PathArg, Progress
from vos.io.digest import digest_model
from vos.io.labels import ImageLabels
from vos.io.output import write_versioned
from vos.nn.device import Compute
from vos.pipeline.example_pictures import Given, Picture, open_videos, pictures_of, place_examples
from vos.pipeline.examples import ACCOUNT, identify, read_doubts
from vos.segment.appearance import pixels_at
from vos.segment.mending import build_mending_task, relabel
from vos.segment.model import FrameModel
from vos.segment.teacher.views import View, choose_views
from vos.training import Summary, Task, fit


def mend_model(
    data: PathArg,
    out: PathArg,
    *,
    run: PathArg,
    examples: Given,
    split: str | None,
    settings: TrainSettings,
    overwrite: bool,
    progress: Progress,
) -> Summary:
    """Train the model in `run` a little further, away from the background points among `examples`, into `out`."""
    settings = TrainSettings.load(None, None, **FOR_MENDING | settings.model_dump(exclude_unset=True))
    model = FrameModel(run, device=settings.device, precision=settings.precision, fruit_size=settings.fruit_size)
    model.uses_onnx = False  # An export would take longer than the few passes that follow.
    if Path(out).exists() and Path(out).samefile(run):
        raise VosError("is the model to mend", "Give --out a new folder, so that it is kept.", path=out)
    videos = open_videos(data, split)
    placed = place_examples(examples, videos, settings.classes)
    if not any(len(labels.background_points) for labels in placed.values()):
        raise VosError("no example is of the class background", "Put such a point on each kind of wrong find.")

    def build(compute: Compute) -> Task:
        progress("Finding what resembles the background points", 0, 1)
        frames = {picture: picture.read() for picture in placed}
        # The scale at which the model made its mistakes, which need not be that of its training pictures.
        scale = model.description.working_size / median_low(model.maps(frame).fruit_size for frame in frames.values())
        marked = [_marked(picture.name, frames[picture], labels, scale) for picture, labels in placed.items()]
        others = [partial(_unmarked, picture) for picture in pictures_of(videos) if picture not in placed]
        views = choose_views(marked, others, scale, settings.teacher_megapixels * 1e6, settings.seed)
        relabelled, removed = relabel(model, views)
        task = build_mending_task(model, relabelled, settings)
        found = sum(len(example.points) for example in relabelled)
        report = {"found": found, "removed": removed, "doubts": read_doubts(run)}

        def save(folder: Path) -> None:
            write_versioned(folder / ACCOUNT, report)
            task.save(folder)

        return replace(task, save=save)

    inputs = identify(videos, placed) | {"weights": digest_model(run)}
    return fit(build, settings, out, inputs=inputs, overwrite=overwrite, progress=progress)


def _unmarked(picture: Picture) -> View:
    return View(picture.name, picture.read(), np.zeros(picture.size, np.uint16))


def _marked(name: str, frame: Frame, labels: ImageLabels, scale: float) -> View:
    """Each click on a fruit becomes a small square, which is large enough to survive scaling."""
    size, side = frame.shape[:2], max(5, math.ceil(2 / scale))
    clicks = np.zeros(size, np.uint16)
    for y, x in zip(*pixels_at(labels.points(size) - side // 2, size), strict=True):
        clicks[y : y + side, x : x + side] = 1
    return View(name, frame, clicks, background=labels.background_points)
