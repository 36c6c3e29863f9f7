"""The job behind `vos propagate`: videos and masks in, a folder of results out."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.protocols import Tracker
from vos.core.settings.job import JobSettings
from vos.core.settings.propagate import PropagateSettings
from vos.core.text import printable
from vos.core.types import PathArg, Progress, no_progress
from vos.io.labels import ImageLabels
from vos.io.labels.names import listed
from vos.io.video import Video
from vos.nn.device import Compute, sharing_threads
from vos.pipeline.batch import own_share, run_each
from vos.pipeline.finishing import write_overlay, write_table
from vos.pipeline.job import SequenceResult, VideoJob, Work, check_one_video
from vos.pipeline.planning import make_plan
from vos.pipeline.sources import Source, find_sources
from vos.pipeline.tracking import track_video
from vos.propagate.plan import Plan
from vos.propagate.propagator import build_tracker

MOST_AT_ONCE = 4
"""Sequences. Each takes its own memory, and more would wait for Python's lock."""


@takes_paths
def propagate_to(
    source: PathArg,
    out: PathArg,
    *,
    mask: PathArg | None = None,
    split: str | None = None,
    remove: Mapping[int, Collection[int]] | None = None,
    overwrite: bool = False,
    config: PathArg | None = None,
    settings: PropagateSettings | None = None,
    progress: Progress = no_progress,
    **values: Any,
) -> list[SequenceResult]:
    """Carry masks through a video, a folder of videos or a data set, and write the results into `out`.

    `remove` is `{frame: ids}`. `values` are fields of `JobSettings`, such as `preset="accurate"` or `click=[(9, 5)]`.
    """
    chosen = JobSettings.load(config, settings, **values)
    sources = find_sources(source, mask=mask, split=split, classes=chosen.classes)
    if mask is None and not chosen.has_prompts:
        if not any(found.has_ground_truth for found in sources):
            raise VosError("is not a data set, and no mask was given", "Add --mask FILE or --click X,Y.", path=source)
        if bare := [found.name for found in sources if not found.has_ground_truth]:
            logging.getLogger("vos").warning("Skipped, having no labels: %s.", printable(listed(bare)))
        sources = [found for found in sources if found.has_ground_truth]
    check_one_video(source, sources, chosen, remove)
    # A tracker's small steps keep few cores busy, so sequences go side by side. SAM 2's steps are large.
    is_shared = chosen.preset != "sam2" and Compute.choose(chosen.device).device.type == "cpu"
    count = max(1, min(len(own_share(sources)), torch.get_num_threads(), MOST_AT_ONCE)) if is_shared else 1
    with sharing_threads(count):
        trackers = [build_tracker(chosen.tracker()) for _ in range(count)]
        jobs = [Propagation(chosen, {"command": "propagate"}, Path(out), overwrite, each, remove) for each in trackers]
        return run_each(sources, [job.run for job in jobs], progress)


@dataclass(frozen=True)
class Propagation(VideoJob):
    tracker: Tracker
    remove: Mapping[int, Collection[int]] | None

    def plan(self, source: Source, video: Video, labels: Mapping[int, ImageLabels]) -> Plan:
        if not labels and not self.settings.has_prompts:
            raise VosError("has no mask", "Label at least one of its frames.", path=video.path)
        plan = make_plan(video, labels, self.settings, ground_truth=source.has_ground_truth, remove=self.remove)
        plan.check(video)
        if not source.has_ground_truth and not any(mask.any() for mask in plan.masks.values()):
            remedy = "Paint the objects in any colour but black, or check --classes."
            raise VosError("shows no object", remedy, path=labels[min(labels)].source)
        return plan

    def write(self, work: Work) -> dict[str, Any]:
        _, video, plan, masks, output, progress = work
        track_video(self.tracker, video, plan, masks, output.scratch, progress)
        objects, review = write_table(output.table, video, masks, given=plan.masks, progress=progress)
        if self.settings.overlay and not output.overlay.exists():
            write_overlay(output.overlay, video, masks, ids=True, progress=progress)
        return {"objects": objects, "review": [video.frame_names[index] for index in review]}
