"""The job behind `vos train --mend`: a frame model and points on its mistakes in, a better model out."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.segment import FOR_MENDING, TrainSettings
from vos.core.types import PathArg, Progress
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

DOT = 5
"""The side in pixels of the square that stands for a click, so that it outlasts scaling."""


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
    if Path(out).resolve() == Path(run).resolve():
        raise VosError("is the model to mend", "Give --out a new folder, so that it is kept.", path=out)
    settings = TrainSettings.load(None, None, **FOR_MENDING | settings.model_dump(exclude_unset=True))
    model = FrameModel(run, device=settings.device, precision=settings.precision, fruit_size=settings.fruit_size)
    videos = open_videos(data, split)
    placed = place_examples(examples, videos, settings.classes)
    if not any(len(labels.background_points) for labels in placed.values()):
        raise VosError("no example is of the class background", "Put such a point on each kind of wrong find.")

    def build(compute: Compute) -> Task:
        progress("Looking for the like of the background points", 0, 1)
        marked = [_view(picture, labels) for picture, labels in placed.items()]
        others = [partial(_view, picture) for picture in pictures_of(videos) if picture not in placed]
        scale = model.description.working_size / model.fruit_size
        views = choose_views(marked, others, scale, settings.teacher_megapixels * 1e6, settings.seed)
        relabelled, removed = relabel(model, views)
        task = build_mending_task(model, relabelled, settings)
        found = sum(len(example.points) for example in relabelled)
        account = {"found": found, "removed": removed, "doubts": read_doubts(run)}

        def save(folder: Path) -> None:
            write_versioned(folder / ACCOUNT, account)
            task.save(folder)

        return replace(task, save=save)

    inputs = identify(videos, placed) | {"weights": digest_model(run)}
    return fit(build, settings, out, inputs=inputs, overwrite=overwrite, progress=progress)


def _view(picture: Picture, labels: ImageLabels | None = None) -> View:
    view = View(picture.name, picture.read(), np.zeros(picture.size, np.uint16))
    if labels is None:
        return view
    for y, x in zip(*pixels_at(labels.points(picture.size) - DOT // 2, picture.size), strict=True):
        view.examples[y : y + DOT, x : x + DOT] = 1
    return replace(view, background=labels.background_points)
