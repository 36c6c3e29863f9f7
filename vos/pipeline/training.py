"""`vos.train`: a frame model from masks, boxes or points."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from vos.core.arguments import takes_paths
from vos.core.clock import timed
from vos.core.errors import VosError
from vos.core.settings.segment import STEPS_FROM_POINTS, TrainSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.io.dataset import LabelledImage, list_splits, training_images
from vos.io.digest import digest_files, digest_model
from vos.nn.device import Compute
from vos.pipeline.example_pictures import Given
from vos.pipeline.examples import learn_from_examples
from vos.pipeline.mending import mend_model
from vos.segment.extents import has_extents
from vos.segment.holdout import hold_out
from vos.segment.image_hash import perceptual_hash
from vos.segment.samples import SampleReader, count_fruit
from vos.segment.task import TrainingData, build_task
from vos.training import Summary, Task, fit
from vos.training.checkpoint import Checkpoint
from vos.training.folder import CHECKPOINT

Images = Sequence[LabelledImage]
MOST_HASHES = 200


@timed()
@takes_paths
def train(
    data: PathArg,
    out: PathArg,
    *,
    examples: Given | None = None,
    mend: PathArg | None = None,
    split: str | None = None,
    val: PathArg | None = None,
    settings: TrainSettings | None = None,
    config: PathArg | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **values: Any,
) -> Summary:
    """Train a frame model on the labelled photos or video frames in `data`, into the run folder `out`.

    `val` is a split of `data`, or other labelled data; without it, some photos or videos are held out.
    With `examples`, `data` needs no labels: they are some of its fruit, as a label file or as `Mark`s.
    With `mend` too, the model in that run folder unlearns what their background points show, in a few steps.
    Keywords are fields of `TrainSettings`, such as `labels="points"` or `minutes=5`.

        summary = vos.train("photos", "runs/apples", minutes=5)
        model = vos.FrameModel(summary.folder)
    """
    settings = TrainSettings.load(config, settings, **values)
    if Path(out).resolve() == Path(data).resolve():
        raise VosError("is both the data and the run folder", "Give --out a folder of its own.", path=out)
    if examples is not None:
        if val is not None:
            raise VosError("--val does not go with --examples", "Score the model afterwards, with `vos eval`.")
        job = learn_from_examples if mend is None else partial(mend_model, run=mend)
        return job(data, out, examples=examples, split=split, settings=settings, overwrite=overwrite, progress=progress)
    if mend is not None:
        raise VosError("--mend needs --examples", "Give a file with a background point on each kind of wrong find.")
    progress("Reading labels", 0, 1)
    images = training_images(data, split, classes=settings.classes)
    given: Images = []
    if val is not None:
        source = (data, str(val)) if str(val) in list_splits(data) else (val, None)
        given = training_images(*source, classes=settings.classes)
        if not any(map(count_fruit, given)):
            raise VosError("has no labelled fruit to score by", "Give other data to --val, or leave it out.", path=val)
    from_points = _from_points([*images, *given], settings)
    if from_points and "steps" not in settings.model_fields_set:
        settings = TrainSettings.load(None, settings, steps=STEPS_FROM_POINTS)

    def build(compute: Compute) -> Task:
        training, held_out = (images, given) if given else hold_out(images, settings.holdout)
        reader = SampleReader(training, from_points=from_points, fruit_size=settings.fruit_size, seed=settings.seed)
        prepared = TrainingData(
            training=reader.of(training),
            held_out=reader.of(held_out),
            labels="points" if from_points else "masks",
            fruit_size=reader.fruit_size,
            classes=list(reader.classes.values()),
            hashes=[perceptual_hash(image.read()) for image in training[:: math.ceil(len(training) / MOST_HASHES)]],
        )
        return build_task(prepared, settings, compute, sizes=overwrite or not _has_four_outputs(Path(out)))

    inputs = {"data": _digest(images), "validation": _digest(given), "weights": digest_model(settings.encoder)}
    return fit(build, settings, out, inputs=inputs, overwrite=overwrite, progress=progress)


def _has_four_outputs(run: Path) -> bool:
    """Whether the folder holds a stopped run of version 0.1, which must resume with its own network."""
    path = run / CHECKPOINT
    return path.exists() and len(Checkpoint.read(path).weights.get("head.bias", ())) == 4


def _from_points(images: Images, settings: TrainSettings) -> bool:
    bare = next((image.labels for image in images if not has_extents(image.labels)), None)
    if bare and settings.labels == "masks":
        problem = f"has only points for some fruit in '{bare.name}'"
        raise VosError(problem, "Train with --labels points.", path=bare.source)
    from_points = bare is not None or settings.labels == "points"
    if from_points and settings.point_loss == "triple-s" and not (settings.point_weight or settings.split_weight):
        raise VosError("no loss says where fruit is", "Set --point-weight or --split-weight above 0.")
    return from_points


def _digest(images: Images) -> dict[str, Any]:
    pictures = [
        image.clip.frame_files[image.position] if image.clip.frame_files else image.clip.source for image in images
    ]
    files = dict.fromkeys([*pictures, *(image.labels.source for image in images)])
    return {"pictures": len(images), "digest": digest_files(files)}
