"""Propagation that is corrected as it goes: only the frames from the first changed mark on are tracked again."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.job import JobSettings
from vos.core.types import Mask, Progress, no_progress
from vos.io.atomic import atomic
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.pipeline import propagation
from vos.pipeline.job import SequenceResult, Work
from vos.pipeline.marks import MarkFolder
from vos.pipeline.sources import Source
from vos.propagate.plan import Plan, ids_in
from vos.vision.regions import measure_regions

RUN_UP_SECONDS = 1.0
"""An object that has been hidden for longer than this before a correction is not picked up again."""


def follow(marks: MarkFolder, out: Path, *, progress: Progress = no_progress) -> SequenceResult:
    """Carry the marks forward, as `vos propagate` does, keeping the masks that no change affects."""
    video, output = marks.video, SequenceOutput(out, marks.video.name)
    labels, old, digests = marks.labels(), output.read_record()["recipe"], marks.digests()
    if not any(marks.objects().values()):
        raise VosError("has no marked fruit", "Click on the fruit to follow.", path=video.path)
    if old and "marks" not in old:
        raise VosError("holds results from the command line", "Move or rename that folder.", path=out)
    masks, kept = PredictionFolder(output.folder, video.frame_names), output.record.with_name("kept")
    start = marks.first_change(old.get("marks", {}))
    if start is None:
        start = old["start"]
    else:
        start = min(start, *masks.missing(), len(video))
        shutil.rmtree(kept, ignore_errors=True)
        kept.mkdir(parents=True)
        for path in masks.paths[:start]:
            shutil.copyfile(path, kept / path.name)
    settings = JobSettings(instances=True, overlay=False)
    known = {object_id for group in marks.objects().values() for object_id in group}
    remove = {frame: known.intersection(ids) for frame, ids in marks.removals().items()}
    recipe = {"command": "propagate", "marks": digests, "start": start}
    tracker = propagation.build_tracker(settings.tracker())
    job = _Following(settings, recipe, out, True, tracker, remove, old, kept)
    return job.run(Source(video.name, lambda: (video, labels)), progress)


@dataclass(frozen=True)
class _Following(propagation.Propagation):
    old_recipe: dict[str, Any]
    kept: Path
    """Copies of the masks that still hold, since a rerun with other marks clears its folder."""

    def write(self, work: Work) -> dict[str, Any]:
        video, plan, masks, output = work.video, work.plan, work.masks, work.output
        if self.old_recipe.get("video") == output.read_record()["recipe"]["video"]:
            for path in masks.paths[: self.recipe["start"]]:
                if (self.kept / path.name).exists():
                    with atomic(path) as partial:
                        shutil.copyfile(self.kept / path.name, partial)
        shutil.rmtree(self.kept, ignore_errors=True)
        start = min([self.recipe["start"], *masks.missing()])
        if start > min(plan.masks):
            plan = _from_frame(plan, start, _last_views(masks, start, round(RUN_UP_SECONDS * video.fps)))
        return super().write(work._replace(plan=plan))


def _last_views(masks: PredictionFolder, start: int, run_up: int) -> dict[int, Mask]:
    """The mask before `start`, and each object that is hidden there as it showed best in the `run_up` frames before."""
    views = {start - 1: masks.load(start - 1).mask}
    shown, best, gone = set(ids_in(views[start - 1])), dict[int, tuple[int, int]](), set[int]()
    height, width = views[start - 1].shape
    for frame in range(max(0, start - run_up), start - 1):
        for region in measure_regions(masks.load(frame).mask):
            best[region.id] = max(best.get(region.id, (0, 0)), (region.area, frame))
            gaps = region.left, region.top, width - region.left - region.width, height - region.top - region.height
            (gone.discard if min(gaps) > 0 else gone.add)(region.id)  # Last seen at the edge, it left the picture.
    for object_id in best.keys() - shown - gone:
        frame = best[object_id][1]
        mask = masks.load(frame).mask
        views[frame] = np.where(mask == object_id, mask, views.get(frame, 0))
    return views


def _from_frame(plan: Plan, start: int, views: dict[int, Mask]) -> Plan:
    """The part of a plan from `start` on, taken up from the `views` before it."""
    masks = dict(sorted(views.items())) | {frame: plan.masks[frame] for frame in plan.masks if frame >= start}
    known = {object_id for mask in masks.values() for object_id in ids_in(mask)}
    remove = {frame: known.intersection(ids) for frame, ids in plan.remove.items() if frame >= min(masks)}
    return replace(plan, masks=masks, remove=remove, unlinked={frame for frame in plan.unlinked if frame >= start})
