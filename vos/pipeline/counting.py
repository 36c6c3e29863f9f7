"""The job behind `vos run`: videos in; masks, tracks and a count of distinct fruit out."""

import collections
import csv
import json
import logging
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.protocols import Fuser, Tracker
from vos.core.settings.fuse import CountSettings, RunSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.eval.objects import require_classes
from vos.fuse.fusers import NetworkFuser, WeightedMean
from vos.io.atomic import clear_partials, write_text
from vos.io.digest import digest_model
from vos.io.labels import ImageLabels
from vos.io.labels.mot import is_ground_truth
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.pipeline.batch import run_each
from vos.pipeline.confirmation import write_counted
from vos.pipeline.detecting import DetectionFiles, learn_from_prompts
from vos.pipeline.examples import read_doubts
from vos.pipeline.finishing import write_overlay
from vos.pipeline.job import SequenceResult, VideoJob, Work, check_one_video
from vos.pipeline.measuring import collect_views
from vos.pipeline.planning import make_plan
from vos.pipeline.raw_tracks import CounterSteps, RawTracks
from vos.pipeline.report import update_report
from vos.pipeline.review import apply_edits, withdraw_edits
from vos.pipeline.sources import Source, find_sources
from vos.pipeline.summary import summarising
from vos.pipeline.tracking import Steps, take_steps
from vos.propagate.plan import Plan
from vos.propagate.propagator import build_tracker
from vos.propagate.schedule import Schedule
from vos.report.tables import from_text
from vos.segment.model import FrameModel, open_model
from vos.track.counter import Counter
from vos.track.fused import FusedTracker


@takes_paths
def run_to(
    source: PathArg,
    out: PathArg,
    *,
    segmenter: PathArg | FrameModel | None = None,
    detections: PathArg | None = None,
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
    """Find, track and count the fruit in a video, a folder of videos or a data set.

        (result,) = vos.run_to("row7.mp4", "results", segmenter="runs/apples")

    The fruit are found by the frame model `segmenter`, or are another detector's `detections`. With neither, a model is
    learnt from `click=[(x, y), ...]`, in pixels. `values` are fields of `RunSettings`, such as `every=2`. Returns for
    each video: the count `objects`, the count by class `classes`, and the paths `masks`, `table` and `overlay`.
    """
    chosen, folder = RunSettings.load(config, settings, **values), Path(out)
    if no_mask and mask is not None:
        raise VosError("--mask and --no-mask were both given", "Leave out one of them.")
    if detections is not None and (segmenter or fusion or mask or chosen.has_prompts):
        raise VosError("--detections takes no frame model, fusion, mask, click or box", "Leave out one or the other.")
    if detections is None and segmenter is None and not chosen.has_prompts:
        remedy = "Add --click X,Y on about five of them, --segmenter RUN or --detections FILE."
        raise VosError("nothing says what the fruit look like", remedy)
    if chosen.boxes_only:
        chosen = chosen.model_copy(update={"overlay": False})
    no_mask, classes = (True, None) if detections else (no_mask, chosen.classes)
    sources = find_sources(source, mask=mask, split=split, classes=classes, no_mask=no_mask)
    check_one_video(source, sources, chosen, None)
    shared = chosen.model_dump(include={"device", "precision", "fruit_size"})
    if detections is None and segmenter is None:
        segmenter = learn_from_prompts(sources[0], folder, chosen, overwrite=overwrite, progress=progress)
        chosen = chosen.model_copy(update={"click": (), "box": ()})
        no_mask = mask is None
    model = None if segmenter is None else open_model(segmenter, **shared)
    has_labels = mask is not None or (not no_mask and any(found.has_ground_truth for found in sources))
    classes = _detector_classes(chosen.classes, model, has_labels=has_labels) if model else chosen.classes
    files = None if detections is None else DetectionFiles(Path(detections), len(sources), chosen.classes)
    fuser: Fuser = WeightedMean(chosen.weight)
    if model and fusion is not None:
        fuser = NetworkFuser(fusion, model.compute, fruit_size=model.fruit_size)
    recipe = chosen.model_dump(mode="json", include={*CountSettings.model_fields, "weight", "boxes_only"})
    recipe |= {"command": "run", "segmenter": model and digest_model(model.run), "fusion": digest_model(fusion)}
    recipe |= {"fruit_size": model and model.fruit_size, "propagation": bool(fusion or chosen.asks_for_propagation)}
    job = _Count(chosen, recipe, folder, overwrite, model, files, fuser, no_mask, classes)
    for doubt in job.doubts:
        logging.getLogger("vos").warning("The frame model is unsure: %s", doubt)
    try:
        with summarising(folder, [found.name for found in sources]):
            results = run_each(sources, job.run, progress)
    except VosError:
        with suppress(VosError, OSError):  # Report the videos that are done; the first fault is the one to raise.
            update_report(folder, progress=progress)
        raise
    update_report(folder, progress=progress)
    return results


def _detector_classes(wanted: tuple[str, ...] | None, model: FrameModel, *, has_labels: bool) -> tuple[str, ...] | None:
    """--classes as it applies to the frame model. If it names only classes of the labels, the model is not filtered."""
    try:
        require_classes(wanted, set(model.classes), Path(model.run))
    except VosError:
        if not has_labels:
            raise
        return None
    return wanted if model.classes else None


@dataclass(frozen=True)
class _Count(VideoJob):
    """Track, confirm, apply the review edits, then draw the overlay."""

    settings: RunSettings
    model: FrameModel | None
    detections: DetectionFiles | None
    fuser: Fuser
    no_mask: bool
    classes: tuple[str, ...] | None
    """The detector's classes to count; None for all."""

    @cached_property
    def propagator(self) -> Tracker:
        return build_tracker(self.settings.tracker())

    @cached_property
    def doubts(self) -> list[str]:
        return read_doubts(self.model.run) if self.model else []

    def table(self, output: SequenceOutput) -> Path:
        return output.tracks

    def inputs(self, source: Source) -> list[Path]:
        return self.detections.files(source.name) if self.detections else []

    def files(self, output: SequenceOutput, masks: PredictionFolder) -> set[Path]:
        return {output.table, self.table(output)} if self.settings.boxes_only else super().files(output, masks)

    def plan(self, source: Source, video: Video, labels: Mapping[int, ImageLabels]) -> Plan:
        # By MOTChallenge's protocol, a tracker is not given the first frame's boxes.
        is_truth = source.has_ground_truth and any(is_ground_truth(found.source) for found in labels.values())
        plan = make_plan(
            video, {} if self.no_mask or is_truth else labels, self.settings, ground_truth=source.has_ground_truth
        )
        plan.check(video)
        if self.detections:
            self.detections.read(source.name, video)
        return replace(plan, from_start=True)

    def revise(self, output: SequenceOutput, video: Video) -> None:
        for number, outcome in enumerate(apply_edits(output, video), 1):
            if outcome.status == "lost":
                logging.getLogger("vos").warning("%s, edit %d: %s", output.name, number, outcome.text)

    def write(self, work: Work) -> dict[str, Any]:
        _, video, _, masks, output, _ = work
        table, cuts_file = self.table(output), output.record.with_name("cuts.json")
        clear_partials([cuts_file])
        withdraw_edits(output)
        # A finished run's raw tracks are gone, and adding its overlay must not track the whole video again.
        if not all(path.exists() for path in self.files(output, masks) - {output.overlay}):
            self._count(work, cuts_file)
        self.revise(output, video.whole)
        counted_at, classes = _read_tracks(table)
        if self.settings.overlay and not output.overlay.exists():
            _write_overlay(work, counted_at)
        cuts = json.loads(cuts_file.read_bytes()) if cuts_file.exists() else []
        summary = {"objects": len(counted_at), "review": [], "frames": len(video), "size": video.size, "cuts": cuts}
        notes = {"cuts before frames": " ".join(map(str, cuts)), "unsure": " ".join(self.doubts)}
        columns = classes | {name: note for name, note in notes.items() if note}
        return summary | {"source": str(video.path.resolve()), "classes": list(classes), "columns": columns}

    def _count(self, work: Work, cuts: Path) -> None:
        source, video, plan, _, output, progress = work
        order = range(len(video))[:: -1 if self.settings.direction == "backward" else 1]
        raw, given = RawTracks(output.scratch / "raw", video), plan.check(video)
        chosen = self.settings.model_copy(update={"classes": self.classes})
        counter: Counter | FusedTracker
        if self.model and (plan.masks or self.recipe["propagation"]):
            rules = chosen.model_dump(include={"min_score", "min_frames", "classes"})
            rules["first_id"] = max(given, default=0) + 1
            times = [video.times[index] for index in order]
            counter = FusedTracker(self.propagator, self.model, self.fuser, times=times, **rules)
            steps: Steps = Schedule(counter, video, plan, output.scratch / "spool")
        else:
            rules = chosen.model_dump(include=set(CountSettings.model_fields), exclude_none=True)
            # Frames in a folder may be any time apart, so each one is detected.
            counter = Counter(self.model, **({"detect_every": 0} if video.path.is_dir() else {}) | rules)
            found = self.detections.read(source.name, video.whole) if self.detections else None
            steps = CounterSteps(counter, video, order, found)
        take_steps(steps, video, raw, output.scratch, progress, keep=True)
        write_text(
            cuts, json.dumps(sorted(video.positions[max(order[at - 1 : at + 1])] for at in counter.tracker.scene.cuts))
        )
        masks = not chosen.boxes_only
        write_counted(work, raw, counter.tracker, self.table(output), order=order, kept=given, masks=masks)


def _write_overlay(work: Work, counted_at: list[int]) -> None:
    """Write the overlay with the running count, and measure the report's fruit from the same decoded frames."""
    positions, views = work.video.positions, collect_views(work.output, work.video.whole)
    write_overlay(
        work.output.overlay,
        work.video,
        work.masks,
        ids=True,
        caption=lambda index: f"{bisect_right(counted_at, positions[index])} fruit counted",
        on_frame=lambda index, frame, mask: views.add_frame(positions[index], frame, mask),
        progress=work.progress,
    )
    views.save()


def _read_tracks(tracks: Path) -> tuple[list[int], dict[str, int]]:
    """The frames at which the count rises, and the count of each class."""
    try:
        with tracks.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        classes = collections.Counter(sorted(from_text(row["class"]) for row in rows if row.get("class")))
        return sorted(int(row["counted_at_frame"] or 0) for row in rows), dict(classes)
    except (KeyError, ValueError) as error:
        raise VosError("is not as vos wrote it", "Move it away, and it is written again.", path=tracks) from error
