"""The job behind `vos propagate`: videos and masks in, a folder of results out."""

from collections.abc import Collection, Mapping, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.core.protocols import Tracker
from vos.core.settings.job import JobSettings
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.io.digest import digest_files, digest_model
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.pipeline.batch import run_each
from vos.pipeline.finishing import write_overlay, write_table
from vos.pipeline.planning import make_plan, plan_recipe
from vos.pipeline.sources import Source, find_sources
from vos.pipeline.tracking import track_video
from vos.propagate.propagator import build_tracker


@dataclass(frozen=True)
class SequenceResult:
    """Where one sequence's results are, and what is in them."""

    name: str
    masks: Path
    table: Path
    overlay: Path | None
    frames: int
    objects: int
    review: list[str]
    """The names of the frames most worth correcting, worst first."""
    skipped: bool
    """Whether the same command had finished it before."""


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
    sources = find_sources(source, out=out, mask=mask, split=split, classes=chosen.classes)
    if mask is None and not chosen.has_prompts and not any(found.answers for found in sources):
        raise VosError("is not a data set, and no mask was given", "Add --mask FILE or --click X,Y.", path=source)
    check_one_video(source, sources, chosen, remove)
    job = _Job(build_tracker(chosen.tracker()), chosen, Path(out), remove, overwrite)
    return run_each(sources, job.run, progress)


def check_one_video(source: PathArg, sources: Sized, settings: JobSettings, remove: object) -> None:
    """Refuse, for several videos, the flags that name one video's objects."""
    for flag, given in (("--remove", remove), ("--click", settings.click), ("--box", settings.box)):
        if given and len(sources) > 1:
            raise VosError(f"holds several videos, and {flag} is for one", "Run that video alone.", path=source)


def tracker_recipe(video: Video, settings: PropagateSettings) -> dict[str, Any]:
    """The video's and the tracker's part of a rerun's recipe. A run may go on on another device."""
    fields = settings.model_dump(mode="json", include=set(PropagateSettings.model_fields) - {"device"})
    frames = [digest_files(video.files), video.frame_names[0], video.frame_names[-1]]
    return fields | {"encoder": digest_model(settings.encoder), "video": frames}


@dataclass(frozen=True)
class _Job:
    tracker: Tracker
    settings: JobSettings
    out: Path
    remove: Mapping[int, Collection[int]] | None
    overwrite: bool

    def run(self, source: Source, progress: Progress) -> SequenceResult:
        output = SequenceOutput(self.out, source.name)
        video, labels = source.open()
        if not labels and not self.settings.has_prompts:
            raise VosError("has no mask", "Label at least one of its frames.", path=video.path)
        plan = make_plan(video, labels, self.settings, answers=source.answers, remove=self.remove)
        plan.check(video)
        if not source.answers and not any(mask.any() for mask in plan.masks.values()):
            remedy = "Paint the objects in any colour but black, or check --classes."
            raise VosError("shows no object", remedy, path=labels[min(labels)].source)

        masks = PredictionFolder(output.folder, video.frame_names)
        overlay = output.overlay if self.settings.overlay else None
        recipe = {"command": "propagate", **tracker_recipe(video, self.settings), **plan_recipe(plan)}
        files = [*masks.paths, output.table, *filter(None, [overlay])]
        inputs = [*video.files, *(found.source for found in labels.values())]
        with output.claim(recipe, files, inputs=inputs, overwrite=self.overwrite):
            if not (skipped := output.finished):
                track_video(self.tracker, video, plan, masks, output.scratch, progress)
                objects, review = write_table(output.table, video, masks, given=plan.masks, progress=progress)
                if overlay and not overlay.exists():
                    write_overlay(overlay, video, masks, progress=progress)
                output.finish({"objects": objects, "review": [video.frame_names[index] for index in review]})
        return SequenceResult(
            output.name, output.folder, output.table, overlay, len(video), **output.summary, skipped=skipped
        )
