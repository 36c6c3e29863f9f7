"""Propagation that is corrected as it goes: only the frames from the first changed mark on are tracked again."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.core.settings.job import JobSettings
from vos.core.types import Progress, no_progress
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.pipeline import propagation
from vos.pipeline.disk import copy_file
from vos.pipeline.job import SequenceResult, Work
from vos.pipeline.marks import MarkFolder
from vos.pipeline.sources import Source
from vos.pipeline.tracking import take_steps
from vos.propagate.retrack import Retrack

_BACKUPS = "kept"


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
    start = marks.first_change(old.get("marks", {}))
    start = old["start"] if start is None else _back_up(output, video, old, start)
    settings = JobSettings.load(instances=True, overlay=False, **values)
    known = {object_id for group in marks.objects().values() for object_id in group}
    remove = {frame: known.intersection(ids) for frame, ids in marks.removals().items()}
    recipe = {"command": "propagate", "marks": digests, "start": start}
    tracker = propagation.build_tracker(settings.tracker())
    job = _Following(settings, recipe, out, True, tracker, remove)
    return job.run(Source(video.name, lambda: (video, labels)), progress)


def _back_up(output: SequenceOutput, video: Video, recipe: dict[str, Any], end: int) -> int:
    """Copy the masks before frame `end`, since a run with other marks clears the folder. Returns how many there are.

    Copies from an interrupted job are reused: that job may already have cleared the originals.
    """
    if not recipe:
        return 0
    paths, backups = PredictionFolder(output.folder, video.frame_names).paths, _backups(output, recipe)
    for path in paths[end:]:
        (backups / path.name).unlink(missing_ok=True)
    for index, path in enumerate(paths[:end]):
        if path.exists():
            copy_file(path, backups / path.name)
        elif not (backups / path.name).exists():
            return index
    return min(end, len(paths))


def _backups(output: SequenceOutput, recipe: dict[str, Any]) -> Path:
    """Named after the video's digest, so that masks of replaced footage are never restored."""
    return output.record.with_name(_BACKUPS) / recipe["video"][0][:16]


@dataclass(frozen=True)
class _Following(propagation.Propagation):
    def write(self, work: Work) -> dict[str, Any]:
        video, plan, masks, output = work.video, work.plan, work.masks, work.output
        backups = _backups(output, output.read_record()["recipe"])
        for path in masks.paths[: self.recipe["start"]]:
            if (backups / path.name).exists():
                copy_file(backups / path.name, path)
        shutil.rmtree(backups.parent, ignore_errors=True)
        start = min([self.recipe["start"], *masks.missing()])
        if masks.missing():
            steps = Retrack(self.tracker, video, plan, output.scratch / "spool", known=masks, start=start)
            take_steps(steps, video, masks, output.scratch, work.progress, keep=False)
        return super().write(work)
