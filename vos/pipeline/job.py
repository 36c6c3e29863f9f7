"""What `vos propagate` and `vos run` do with each video: plan, claim, track, table, overlay."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from vos.core.errors import VosError
from vos.core.settings.frames import frames_recipe
from vos.core.settings.job import JobSettings
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import PathArg, Progress
from vos.io.digest import digest_files, digest_model
from vos.io.labels import ImageLabels
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.pipeline.excerpt import chosen_labels, place_prompts, plan_within
from vos.pipeline.planning import plan_recipe
from vos.pipeline.sources import Source
from vos.propagate.plan import Plan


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
    classes: dict[str, int] = field(default_factory=dict)
    """From `vos run`: the count of each class, if the detector has classes."""
    cuts: list[int] = field(default_factory=list)
    """From `vos run`: the frames that follow a cut."""


class Work(NamedTuple):
    """One video's job. `video` is the slice that --start, --end and --every choose; `plan` and `masks` go by it."""

    source: Source
    video: Video
    plan: Plan
    masks: PredictionFolder
    output: SequenceOutput
    progress: Progress


@dataclass(frozen=True)
class VideoJob(ABC):
    settings: JobSettings
    recipe: dict[str, Any]
    """The settings and digests that the results depend on. A rerun with another recipe is a different run."""
    out: Path
    overwrite: bool

    @abstractmethod
    def plan(self, source: Source, video: Video, labels: Mapping[int, ImageLabels]) -> Plan:
        """A checked plan, by position in the whole video. Nothing has been written yet."""

    @abstractmethod
    def write(self, work: Work) -> dict[str, Any]:
        """Write the results that are missing. Returns the summary, with `objects` and `review`."""

    def inputs(self, source: Source) -> list[Path]:
        """The files, other than the video and its labels, that its results depend on."""
        return []

    def files(self, output: SequenceOutput, masks: PredictionFolder) -> set[Path]:
        """Every file that the job writes for one video."""
        return {*masks.paths, output.table, self.table(output), *[output.overlay] * self.settings.overlay}

    def revise(self, output: SequenceOutput, video: Video) -> None:
        """Apply the user's review edits to finished results."""
        return

    def table(self, output: SequenceOutput) -> Path:
        """The file that becomes `SequenceResult.table`."""
        return output.table

    def run(self, source: Source, progress: Progress) -> SequenceResult:
        output = SequenceOutput(self.out, source.name)
        whole, labels = source.open()
        video = self.settings.select(whole)
        job = replace(self, settings=place_prompts(self.settings, video))
        whole_plan = job.plan(source, whole, chosen_labels(labels, video, ground_truth=source.has_ground_truth))
        plan = plan_within(whole_plan, video)
        masks = PredictionFolder(output.folder, video.frame_names)
        table, overlay = self.table(output), output.overlay if self.settings.overlay else None
        recipe = self.recipe | _tracker_recipe(whole, self.settings) | plan_recipe(whole_plan) | frames_recipe(video)
        if others := self.inputs(source):
            recipe["inputs"] = digest_files(others)
        files, inputs = self.files(output, masks), [*whole.files, *others, *(found.source for found in labels.values())]
        with output.claim(recipe, files, inputs=inputs, overwrite=self.overwrite, defaults=self.settings.defaults()):
            if skipped := output.finished:
                self.revise(output, whole)
            else:
                output.finish(self.write(Work(source, video, plan, masks, output, progress)))
        objects, names = output.summary["objects"], output.summary["review"]
        columns = output.summary.get("columns", {})
        classes = {name: columns[name] for name in output.summary.get("classes", ())}
        cuts = output.summary.get("cuts", [])
        return SequenceResult(
            output.name, output.folder, table, overlay, len(video), objects, names, skipped, classes, cuts
        )


def check_one_video(source: PathArg, sources: Sized, settings: JobSettings, remove: object) -> None:
    """Refuse, for several videos, the flags that name one video's objects."""
    for flag, given in (("--remove", remove), ("--click", settings.click), ("--box", settings.box)):
        if given and len(sources) > 1:
            raise VosError(f"holds several videos, and {flag} is for one", "Run that video alone.", path=source)


def _tracker_recipe(video: Video, settings: PropagateSettings) -> dict[str, Any]:
    """The video's and the tracker's part of a rerun's recipe. It omits the device: a run may resume on another."""
    fields = settings.model_dump(mode="json", include=set(PropagateSettings.model_fields) - {"device"})
    frames = [digest_files(video.files), video.frame_names[0], video.frame_names[-1]]
    return fields | {"encoder": digest_model(settings.encoder), "video": frames}
