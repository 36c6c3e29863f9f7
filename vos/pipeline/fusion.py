"""The job behind `vos fuse`: labelled video and a frame model in, a fusion network out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np
import torch

from vos.core.arguments import takes_paths
from vos.core.clock import in_time, timed
from vos.core.errors import VosError
from vos.core.settings.fuse import FuseSettings, RunSettings
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Evidence, Mask, PathArg, Progress, no_progress
from vos.fuse.fusers import WeightedMean
from vos.fuse.task import build_task, cut_crops
from vos.io.dataset import Clip, Dataset
from vos.io.digest import digest_model
from vos.nn.device import Compute
from vos.propagate.propagator import build_tracker
from vos.segment.model import FrameModel, open_model
from vos.track.fused import FusedTracker
from vos.training import Summary, Task, fit
from vos.vision.motion import FrameFeatures

LONGEST_PASS = 120
HOLD_OUT = 5


@timed()
@takes_paths
def train_fusion(
    dataset: PathArg,
    out: PathArg,
    *,
    segmenter: PathArg | FrameModel,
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
    model = open_model(segmenter, **shared)
    clips = [clip for clip in Dataset(dataset, split, classes=settings.classes).sequences if len(clip.labels) > 1]
    for clip in clips:
        clip.require_motion()
    for labels in (labels for clip in clips for labels in clip.labels.values()):
        if not labels.has_outlines:
            raise VosError("has points or boxes, not outlines", "Fusion learns from masks.", path=labels.source)
    if seen := [clip.name for clip in clips if model.was_trained_on(clip.video[min(clip.labels)])]:
        warn(f"The frame model was trained on {', '.join(seen)}, so fusion will trust it too much. Use other clips.")

    stretches = _stretches(clips, settings.frames)

    def build(compute: Compute) -> Task:
        tracking = RunSettings(preset=settings.preset, encoder=settings.encoder, **shared).tracker()
        width = min(model.fruit_size, model.description.working_size)  # The frame model sees no finer.
        examples = in_time(_examples(stretches, model, tracking, progress), share=0.5, least=2 * HOLD_OUT)
        random = np.random.default_rng(0)
        crops = [cut_crops(*example, random, scale=width / model.fruit_size) for example in examples]
        if len(crops) < 2:
            raise VosError("has too few labelled frames in a row", "Label two or more in each clip.", path=dataset)
        # Runs of frames are held out, since neighbours are near copies.
        run = max(1, min(20, len(crops) // HOLD_OUT))
        held = [number // run % HOLD_OUT == 1 for number in range(len(crops))]
        training, held_out = ([c for c, out in zip(crops, held, strict=True) if out == side] for side in (False, True))
        return build_task(torch.cat(training), torch.cat(held_out), settings, compute, fruit_size=width)

    inputs = {
        "data": [clip.digest() for clip in clips],
        "segmenter": digest_model(model.run),
        "weights": digest_model(settings.encoder),
    }
    return fit(build, settings, out, inputs=inputs, overwrite=overwrite, progress=progress)


class _Stretch(NamedTuple):
    clip: Clip
    frames: range
    with_mask: list[bool]
    """For each pass over it, whether that starts from its first mask."""


def _stretches(clips: Sequence[Clip], budget: int) -> list[_Stretch]:
    """Each is tracked once with its first mask and once with none, while the budget of frames lasts."""
    longest, spent = min(LONGEST_PASS, budget // max(1, len(clips))), 0
    stretches = [_Stretch(clip, _best_labelled(clip, longest, budget), []) for clip in clips]
    for turn, (number, stretch) in product(range(2), enumerate(stretches)):
        if spent < budget:
            # In pairs, so that two kinds of clip that alternate both meet both starts.
            stretch.with_mask.append((number // 2 + turn) % 2 == 0)
            spent += len(stretch.frames)
    return [stretch for stretch in stretches if stretch.with_mask]


def _best_labelled(clip: Clip, longest: int, budget: int) -> range:
    """The stretch with the most labels. It is over `longest` frames only where no two labels are nearer."""
    labelled = np.array(sorted(clip.labels))
    if (gap := int(np.diff(labelled).min())) >= budget:
        remedy = "Label two frames that are nearer, such as 5 apart, or raise --frames."
        raise VosError(f"has no labelled frames less than {gap} apart", remedy, path=clip.video.path)
    ends = labelled.searchsorted(labelled + max(longest, gap), side="right")
    first = int(np.argmax(ends - np.arange(len(ends))))
    return range(labelled[first], labelled[ends[first] - 1] + 1)


def _examples(
    stretches: Sequence[_Stretch], model: FrameModel, tracking: PropagateSettings, progress: Progress
) -> Iterator[tuple[Evidence, Mask]]:
    """What the fuser sees on the labelled frames. A stretch's passes go in step, to share the maps and the flow."""
    propagators = [build_tracker(tracking) for _ in range(2)]
    total, done = sum(len(stretch.frames) for stretch in stretches), count(1)
    for clip, frames, starts in stretches:
        times = clip.video.times[frames.start : frames.stop]
        trackers = [FusedTracker(each, model, WeightedMean(), times=times) for each in propagators]
        for step, (index, frame) in enumerate(zip(frames, clip.video.read(frames), strict=True)):
            truth = clip.labels[index].mask(clip.video.size, instances=True) if index in clip.labels else None
            maps, features = model.maps(frame, turn=step), FrameFeatures.of(frame)
            for tracker, with_mask in zip(trackers, starts, strict=False):
                tracker.step(frame, truth if with_mask and not step else None, features=features, maps=maps)
                if step and truth is not None and tracker.evidence is not None:
                    yield tracker.evidence, truth
            progress("Making the inputs", next(done), total)
