"""Propagation that is corrected as it goes: only the frames from the first changed mark on are tracked again."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.core.settings.job import JobSettings
from vos.core.types import Progress, no_progress
from vos.io.atomic import atomic
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.pipeline import propagation
from vos.pipeline.job import SequenceResult, Work
from vos.pipeline.marks import MarkFolder
from vos.pipeline.sources import Source
from vos.pipeline.tracking import take_steps
from vos.propagate.retrack import Retrack


def follow(marks: MarkFolder, out: Path, *, progress: Progress = no_progress, **values: Any) -> SequenceResult:
    """Carry the marks forward, as `vos propagate` does, keeping the masks that no change affects.

    `values` are fields of `PropagateSettings`, such as `device="cpu"`.
    """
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
    settings = JobSettings.load(instances=True, overlay=False, **values)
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
        if masks.missing():
            steps = Retrack(self.tracker, video, plan, output.scratch / "spool", known=masks, start=start)
            take_steps(steps, video, masks, output.scratch, work.progress, keep=False)
        return super().write(work)
