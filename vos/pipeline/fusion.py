"""The job behind `vos fuse`: labelled video and a frame model in, a fusion network out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vos.core.errors import VosError
from vos.core.settings.fuse import FuseSettings, RunSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.fuse.fusers import WeightedMean
from vos.fuse.task import build_task, cut_crops
from vos.io.dataset import Clip, Dataset
from vos.io.digest import digest_model
from vos.nn.device import Compute
from vos.pipeline.fused import FusedTracker
from vos.propagate.propagator import build_tracker
from vos.segment.model import FrameModel
from vos.training import Summary, Task, fit

LONGEST_PASS = 120
HOLD_OUT = 5


def train_fusion(
    dataset: PathArg,
    out: PathArg,
    *,
    segmenter: PathArg,
    split: str | None = None,
    settings: FuseSettings | None = None,
    config: PathArg | None = None,
    overwrite: bool = False,
    warn: Callable[[str], None] = warnings.warn,
    progress: Progress = no_progress,
    **values: Any,
) -> Summary:
    """Train the fusion network on labelled clips that the frame model `segmenter` has not seen.

    Keywords are fields of `FuseSettings`, such as `encoder="runs/orchard"`.
    """
    settings = FuseSettings.load(config, settings, **values)
    shared = settings.model_dump(include={"device", "precision", "fruit_size"})
    model = FrameModel(segmenter, **shared)
    clips = [clip for clip in Dataset(dataset, split, classes=settings.classes).sequences if len(clip.labels) > 1]
    for clip in clips:
        clip.require_motion()
    for labels in (labels for clip in clips for labels in clip.labels.values()):
        if not labels.has_outlines:
            raise VosError("has points or boxes, not outlines", "Fusion learns from masks.", path=labels.source)
    if seen := [clip.name for clip in clips if model.was_trained_on(clip.video[min(clip.labels)])]:
        warn(f"The frame model was trained on {', '.join(seen)}, so fusion will trust it too much. Use other clips.")

    def build(compute: Compute) -> Task:
        tracking = RunSettings(preset=settings.preset, encoder=settings.encoder, **shared).tracker()
        tracker = FusedTracker(build_tracker(tracking), model, WeightedMean())
        width = min(model.fruit_size, model.description.working_size)  # The frame model sees no finer.
        crops = list(_crops(clips, tracker, settings, width / model.fruit_size, progress))
        if len(crops) < 2:
            raise VosError("has too few labelled frames in a row", "Label two or more in each clip.", path=dataset)
        # Runs of frames are held out, since neighbours are near copies.
        run = max(1, min(10, len(crops) // HOLD_OUT))
        held = [number // run % HOLD_OUT == 1 for number in range(len(crops))]
        training, held_out = ([c for c, out in zip(crops, held, strict=True) if out == side] for side in (False, True))
        return build_task(torch.cat(training), torch.cat(held_out), settings, compute, fruit_size=width)

    inputs = {
        "data": [clip.digest() for clip in clips],
        "segmenter": digest_model(segmenter),
        "weights": digest_model(settings.encoder),
    }
    return fit(build, settings, out, inputs=inputs, overwrite=overwrite, progress=progress)


def _passes(clips: Sequence[Clip], budget: int) -> Iterator[tuple[Clip, range, bool]]:
    """Stretches of clips, once with their first mask and once with none, while the budget of frames lasts."""
    for turn in range(2):
        for number, clip in enumerate(clips):
            first = min(clip.labels)
            reach = max(first + min(LONGEST_PASS, budget // len(clips)), sorted(clip.labels)[1])
            frames = range(first, max(index for index in clip.labels if index <= reach) + 1)
            # In pairs, so that two kinds of clip that alternate both meet both starts.
            yield clip, frames, (number // 2 + turn) % 2 == 0


def _crops(
    clips: Sequence[Clip], tracker: FusedTracker, settings: FuseSettings, scale: float, progress: Progress
) -> Iterator[Tensor]:
    """Run the pipeline with the weighted mean, and keep what its fuser saw on the labelled frames."""
    passes, random, done = list(_passes(clips, settings.frames)), np.random.default_rng(0), 0
    total = min(settings.frames, sum(len(frames) for _, frames, _ in passes))
    for clip, frames, with_mask in passes:
        if done >= total:
            return
        tracker.reset()
        for index, frame in zip(frames, clip.video.read(frames), strict=True):
            truth = clip.labels[index].mask(clip.video.size, instances=True) if index in clip.labels else None
            tracker.step(frame, truth if with_mask and index == frames[0] else None)
            if truth is not None and index != frames[0] and tracker.evidence is not None:
                yield cut_crops(tracker.evidence, truth, random, scale=scale)
            done += 1
            progress("Making the inputs", min(done, total), total)
