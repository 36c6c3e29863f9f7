"""The job behind `vos run`: videos in; masks, tracks and a count of distinct fruit out."""

import csv
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.protocols import Fuser, Tracker
from vos.core.settings.fuse import RunSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.fuse.fusers import NetworkFuser, WeightedMean
from vos.io.digest import digest_model
from vos.io.labels import ImageLabels
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.pipeline.batch import run_each
from vos.pipeline.census import RawMasks, take_census, write_tracks
from vos.pipeline.fused import FusedTracker
from vos.pipeline.job import Extras, SequenceResult, VideoJob, check_one_video
from vos.pipeline.planning import make_plan
from vos.pipeline.sources import Source, find_sources
from vos.pipeline.summary import summarising
from vos.pipeline.tracking import track_video
from vos.propagate.plan import Plan
from vos.propagate.propagator import build_tracker
from vos.segment.model import FrameModel


@takes_paths
def run_to(
    source: PathArg,
    out: PathArg,
    *,
    segmenter: PathArg,
    fusion: PathArg | None = None,
    mask: PathArg | None = None,
    split: str | None = None,
    no_mask: bool = False,
    overwrite: bool = False,
    config: PathArg | None = None,
    settings: RunSettings | None = None,
    progress: Progress = no_progress,
    **values: Any,
) -> list[SequenceResult]:
    """Find, track and count the fruit in a video, a folder of videos or a data set. `.objects` is each one's count.

    Without `fusion`, the weighted mean fuses. `values` are fields of `RunSettings`, such as `fruit_size=80`.
    """
    chosen, folder = RunSettings.load(config, settings, **values), Path(out)
    if no_mask and mask is not None:
        raise VosError("--mask and --no-mask were both given", "Leave out one of them.")
    sources = find_sources(source, out=out, mask=mask, split=split, classes=chosen.classes)
    check_one_video(source, sources, chosen, None)
    model = FrameModel(segmenter, device=chosen.device, precision=chosen.precision, fruit_size=chosen.fruit_size)
    fuser = (
        WeightedMean(chosen.weight)
        if fusion is None
        else NetworkFuser(fusion, model.compute, fruit_size=model.fruit_size)
    )
    recipe = chosen.model_dump(include={"weight", "min_frames", "fruit_size"})
    recipe |= {"command": "run", "segmenter": digest_model(segmenter), "fusion": digest_model(fusion)}
    job = _Count(chosen, recipe, folder, overwrite, build_tracker(chosen.tracker()), model, fuser, no_mask)
    with summarising(folder, [found.name for found in sources]):
        return run_each(sources, job.run, progress)


@dataclass(frozen=True)
class _Count(VideoJob):
    settings: RunSettings
    tracker: Tracker
    model: FrameModel
    fuser: Fuser
    no_mask: bool

    def table(self, output: SequenceOutput) -> Path:
        return self.out / f"{output.name}.tracks.csv"

    def plan(self, source: Source, video: Video, labels: Mapping[int, ImageLabels]) -> Plan:
        plan = make_plan(video, {} if self.no_mask else labels, self.settings, answers=source.answers)
        plan.check(video)
        return replace(plan, from_start=True)

    def track(
        self, video: Video, plan: Plan, masks: PredictionFolder, output: SequenceOutput, progress: Progress
    ) -> Extras:
        tracks = self.table(output)
        # A finished run's raw masks are gone, and adding its overlay must not track the whole video again.
        if masks.missing() or not tracks.exists():
            given = plan.check(video)
            raw, first_id = RawMasks(output.scratch / "raw", video.frame_names), max(given, default=0) + 1
            tracker = FusedTracker(self.tracker, self.model, self.fuser, first_id=first_id, on_rename=raw.rename)
            track_video(tracker, video, plan, raw, output.scratch, progress)
            lives = take_census(raw, masks, min_frames=self.settings.min_frames, given=given, progress=progress)
            write_tracks(tracks, lives)
        moments = _counted_at(tracks)
        return Extras(lambda index: f"{bisect_right(moments, index)} fruit counted", {"frames": len(video)})


def _counted_at(tracks: Path) -> list[int]:
    """The frames at which the count rises."""
    try:
        with tracks.open(encoding="utf-8", newline="") as file:
            return sorted(int(row["counted_at_frame"] or 0) for row in csv.DictReader(file))
    except (KeyError, ValueError) as error:
        raise VosError("is not as vos wrote it", "Move it away, and it is written again.", path=tracks) from error
