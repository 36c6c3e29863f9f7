"""The job behind `vos train --examples`: a frame model from a few fruit in otherwise unlabelled pictures."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vos.core.arguments import takes_paths
from vos.core.clock import timed
from vos.core.errors import VosError
from vos.core.records import read_versioned
from vos.core.settings.segment import STEPS_FROM_EXAMPLES, TrainSettings
from vos.core.types import Frame, PathArg, Progress, no_progress
from vos.io.digest import digest_files, digest_model
from vos.io.images import write_image
from vos.io.labels import ImageLabels
from vos.io.labels.prompts import Marks
from vos.io.output import write_versioned
from vos.io.video import Video
from vos.nn.device import Compute
from vos.pipeline.example_pictures import Given, Picture, open_videos, pictures_of, place_examples
from vos.pipeline.outliners import COLOUR, ColourOutliner, SamOutliner, outliner_name
from vos.pipeline.prompting import read_marks
from vos.segment.extents import class_names
from vos.segment.image_hash import perceptual_hash
from vos.segment.task import build_task
from vos.segment.teacher import pseudo_labels
from vos.segment.teacher.discriminant import extract_features
from vos.segment.teacher.search import Search
from vos.segment.teacher.views import View, choose_scale, choose_views
from vos.training import Summary, Task, fit

ACCOUNT, PICTURE = "examples.json", "examples.jpg"


@timed()
@takes_paths
def learn_from_examples(
    data: PathArg,
    out: PathArg,
    *,
    examples: Given,
    split: str | None = None,
    settings: TrainSettings | None = None,
    config: PathArg | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **values: Any,
) -> Summary:
    """Train a frame model on the photos or videos in `data`, given only some of their fruit.

    `examples` is a label file, or `Mark`s: `learn_from_examples("row7.mp4", "run", examples=[(412, 230), (590, 118)])`.
    Afterwards `examples.jpg` in `out` shows what it took for fruit, and `read_doubts(out)` says if it is unsure.
    """
    settings = TrainSettings.load(config, settings, **values)
    steps = None if "steps" in settings.model_fields_set else STEPS_FROM_EXAMPLES
    settings = TrainSettings.load(None, settings, steps=steps, outliner=outliner_name(settings.outliner))
    progress("Reading the examples", 0, 1)
    videos = open_videos(data, split)
    placed = place_examples(examples, videos, settings.classes)
    if not any(len(labels.points(picture.size)) for picture, labels in placed.items()):
        path = examples if isinstance(examples, str | PathLike) else None
        raise VosError("no fruit is among the examples", "Click about five fruit, and check --classes.", path=path)
    inputs = identify(videos, placed) | {"weights": digest_model(settings.encoder)}
    others = [picture for picture in pictures_of(videos) if picture not in placed]
    build = partial(_build_task, placed, others, settings, progress)
    return fit(build, settings, out, inputs=inputs, overwrite=overwrite, progress=progress)


def identify(videos: Mapping[str, Video], placed: Mapping[Picture, ImageLabels]) -> dict[str, Any]:
    """The pictures and examples, as a run folder records them."""
    files = [file for video in videos.values() for file in video.files]
    data = {"pictures": sum(map(len, videos.values())), "digest": digest_files(files)}
    return {"data": data, "examples": _digest(placed), "validation": None}


@takes_paths
def read_doubts(run: PathArg) -> list[str]:
    """Why a model learnt from examples may be wrong, as sentences. Empty if it is sure, or was trained otherwise.

    `for doubt in vos.read_doubts("runs/oranges"): print(doubt)`
    """
    path = Path(run) / ACCOUNT
    return list(read_versioned(path)["doubts"]) if path.exists() else []


def _build_task(
    placed: Mapping[Picture, ImageLabels],
    others: Sequence[Picture],
    settings: TrainSettings,
    progress: Progress,
    compute: Compute,
) -> Task:
    outliner = ColourOutliner() if settings.outliner == COLOUR else SamOutliner(settings.outliner, compute)
    hashes, marked = [], []

    def unmarked(picture: Picture) -> View:
        frame = picture.read()
        hashes.append(perceptual_hash(frame))
        return View(picture.name, frame, np.zeros(frame.shape[:2], np.uint16))

    for done, (picture, labels) in enumerate(placed.items()):
        progress("Outlining the examples", done, len(placed))
        view, marks = unmarked(picture), _marks(picture, labels)
        background = np.array(marks.background, np.float32).reshape(-1, 2)
        outlines = outliner.marked(view.frame, marks)
        marked.append(
            replace(view, examples=outlines, classes=class_names(labels, picture.size), background=background)
        )
    scale = choose_scale(marked)
    later = [partial(unmarked, picture) for picture in others]
    views = choose_views(marked, later, scale, settings.teacher_megapixels * 1e6, settings.seed)
    if not any(view.examples.any() for view in views):
        raise VosError("no example could be outlined", "Click in the middle of clear fruit, or give boxes.")

    def frames() -> Iterator[Frame]:
        for done, view in enumerate(views):
            progress("Looking at the pictures", done, len(views))
            yield view.frame

    features = extract_features(frames(), settings.teacher, compute)
    search = Search(views, features, [outliner.of(view.frame) for view in views])
    proposals = search.run(partial(progress, "Finding more fruit"))
    data = replace(pseudo_labels.training_data(search, proposals, scale, settings.fruit_size), hashes=hashes)
    task, sheet = build_task(data, settings, compute), pseudo_labels.picture(views, proposals)
    report = {
        "examples": sum(len(np.unique(view.examples[view.examples > 0])) for view in marked),
        "found": sum(map(pseudo_labels.is_fruit, proposals)),
        "pictures": len(hashes),
        "doubts": pseudo_labels.doubts(search, proposals),
        "weights": [settings.teacher, *([] if settings.outliner == COLOUR else [settings.outliner]), settings.encoder],
    }

    def save(folder: Path) -> None:
        write_image(folder / PICTURE, sheet)
        write_versioned(folder / ACCOUNT, report)
        task.save(folder)

    return replace(task, save=save)


def _marks(picture: Picture, labels: ImageLabels) -> Marks:
    marks = read_marks(labels, picture.size, instances=True)
    return replace(marks, background=tuple(map(tuple, labels.background_points.tolist())))


def _digest(placed: Mapping[Picture, ImageLabels]) -> str:
    """A digest of the examples' content, so that a file and the same marks from Python are one run."""
    digest = hashlib.sha256()
    for picture, labels in placed.items():
        marks, names = _marks(picture, labels), class_names(labels, picture.size)
        prompts = [(prompt.points, prompt.box) for prompt in marks.prompts]
        digest.update(json.dumps([picture.name, prompts, marks.background, names], default=float).encode())
        digest.update(marks.outlined.astype(np.uint16).tobytes())
    return digest.hexdigest()[:16]
