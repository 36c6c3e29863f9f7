"""What `vos propagate` and `vos run` do with each video: plan, claim, track, table, overlay."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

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
from vos.pipeline.finishing import write_overlay, write_table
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


@dataclass(frozen=True)
class Extras:
    """What a command adds to the results that all have."""

    caption: Callable[[int], str] | None = None
    """The overlay's text for a frame's position."""
    summary: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class VideoJob(ABC):
    settings: JobSettings
    recipe: dict[str, Any]
    """The command's own part of a rerun's recipe."""
    out: Path
    overwrite: bool

    @abstractmethod
    def plan(self, source: Source, video: Video, labels: Mapping[int, ImageLabels]) -> Plan:
        """A checked plan, by position in the whole video. Nothing has been written yet."""

    @abstractmethod
    def track(
        self, video: Video, plan: Plan, masks: PredictionFolder, output: SequenceOutput, progress: Progress
    ) -> Extras:
        """Write those of `masks` that are missing, and the command's own table if it has one.

        `video` is the slice that --start, --end and --every choose, and `plan` and `masks` count its frames.
        """

    def table(self, output: SequenceOutput) -> Path:
        """The table that the result points to."""
        return output.table

    def run(self, source: Source, progress: Progress) -> SequenceResult:
        output = SequenceOutput(self.out, source.name)
        whole, labels = source.open()
        video = self.settings.select(whole)
        job = replace(self, settings=place_prompts(self.settings, video))
        whole_plan = job.plan(source, whole, chosen_labels(labels, video, answers=source.answers))
        plan = plan_within(whole_plan, video)
        masks = PredictionFolder(output.folder, video.frame_names)
        table, overlay = self.table(output), output.overlay if self.settings.overlay else None
        recipe = self.recipe | _tracker_recipe(whole, self.settings) | plan_recipe(whole_plan) | frames_recipe(video)
        files = {*masks.paths, output.table, table, *filter(None, [overlay])}
        inputs = [*whole.files, *(found.source for found in labels.values())]
        with output.claim(recipe, files, inputs=inputs, overwrite=self.overwrite, defaults=self.settings.defaults()):
            if not (skipped := output.finished):
                extras = self.track(video, plan, masks, output, progress)
                objects, review = write_table(output.table, video, masks, given=plan.masks, progress=progress)
                if overlay and not overlay.exists():
                    write_overlay(overlay, video, masks, ids=True, caption=extras.caption, progress=progress)
                names = [video.frame_names[index] for index in review]
                output.finish(extras.summary | {"objects": objects, "review": names})
        objects, names = output.summary["objects"], output.summary["review"]
        return SequenceResult(output.name, output.folder, table, overlay, len(video), objects, names, skipped)


def check_one_video(source: PathArg, sources: Sized, settings: JobSettings, remove: object) -> None:
    """Refuse, for several videos, the flags that name one video's objects."""
    for flag, given in (("--remove", remove), ("--click", settings.click), ("--box", settings.box)):
        if given and len(sources) > 1:
            raise VosError(f"holds several videos, and {flag} is for one", "Run that video alone.", path=source)


def _tracker_recipe(video: Video, settings: PropagateSettings) -> dict[str, Any]:
    """The video's and the tracker's part of a rerun's recipe. A run may go on on another device."""
    fields = settings.model_dump(mode="json", include=set(PropagateSettings.model_fields) - {"device"})
    frames = [digest_files(video.files), video.frame_names[0], video.frame_names[-1]]
    return fields | {"encoder": digest_model(settings.encoder), "video": frames}
