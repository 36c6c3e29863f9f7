"""The job behind `vos segment`: photos or videos in; masks, counts and overlays out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.settings.frames import FrameRange, frames_recipe
from vos.core.settings.segment import SegmentSettings
from vos.core.types import Frame, PathArg, Prediction, Progress, no_progress
from vos.io.background import read_ahead, write_behind
from vos.io.digest import digest_files, digest_model
from vos.io.images import image_size, list_entries, read_image, write_image
from vos.io.labels.names import fold, source_of
from vos.io.labels.tree import sort_images
from vos.io.output import SequenceOutput
from vos.io.overlay import draw_overlay
from vos.io.paths import PHOTO_OVERLAY
from vos.io.predictions import PredictionFolder
from vos.io.tables import write_csv
from vos.io.video import Video, is_frame_folder, video_name
from vos.pipeline.batch import run_each
from vos.pipeline.finishing import COLUMNS, object_rows, write_overlay
from vos.pipeline.sources import Source, find_sources
from vos.segment import FrameModel, FruitMaps
from vos.segment.instances import SURE
from vos.segment.model import open_model
from vos.vision.regions import mean_within, measure_regions


@dataclass(frozen=True)
class SegmentResult:
    """Where the results for one video or one folder of photos are. Ids and counts hold for one frame only."""

    name: str
    masks: Path
    table: Path
    """The CSV file of `counts`."""
    counts: dict[str, int]
    """By the name of the frame or photo."""
    is_video: bool
    skipped: bool
    """Whether the same command had finished it before."""
    by_class: dict[str, int] = field(default_factory=dict)
    """The sum of the counts for each class, if the model has several."""


@dataclass(frozen=True)
class _Pictures:
    """A video's frames, or photos, which may differ in size."""

    name: str
    files: Sequence[Path]
    names: Sequence[str]
    read: Callable[[Iterable[int]], Iterator[Frame]]
    video: Video | None = None

    @property
    def positions(self) -> Sequence[int]:
        return self.video.positions if self.video else range(len(self.names))

    def within(self, chosen: FrameRange) -> "_Pictures":
        if self.video:
            return self.of_video(self.name, chosen.select(self.video))
        if chosen.start or chosen.end or chosen.every > 1:
            remedy = "Leave out --start, --end and --every."
            raise VosError("holds photos, which are in no order of time", remedy, path=self.files[0].parent)
        return self

    @classmethod
    def of_video(cls, name: str, video: Video) -> "_Pictures":
        return cls(name, video.files, video.frame_names, video.read, video)

    @classmethod
    def of_files(cls, name: str, files: Sequence[Path]) -> "_Pictures":
        names = [file.stem for file in files]
        if len(set(map(fold, names))) < len(names):
            remedy = "Rename one: masks are named after their photos."
            raise VosError("holds photos whose names differ only in suffix or case", remedy, path=files[0].parent)
        is_footage = len(files) > 1 and {source_of(stem, name) for stem in names} <= {name}
        if is_footage and sort_images(files[0].parent, list_entries(files[0].parent)) == (list(files), []):
            video = Video(files[0].parent)
            if all(image_size(file) == video.size for file in files):
                return cls.of_video(name, video)
        return cls(name, files, names, lambda positions: (read_image(files[at]) for at in positions))


@takes_paths
def segment_to(
    source: PathArg,
    out: PathArg,
    *,
    model: PathArg | FrameModel,
    split: str | None = None,
    overwrite: bool = False,
    config: PathArg | None = None,
    settings: SegmentSettings | None = None,
    progress: Progress = no_progress,
    **values: Any,
) -> list[SegmentResult]:
    """Apply the frame model in the run folder `model` to a photo, a video, a folder of either, or a data set.

    `values` are fields of `SegmentSettings`, such as `fruit_size=80` or `overlay=False`. It writes masks and tables
    into `out`, and returns one result for each video or folder of photos.

        (result,) = vos.segment_to("photos", "results", model="runs/apples")
        result.counts  # {"tree-01": 41, "tree-02": 37}
    """
    chosen, path = SegmentSettings.load(config, settings, **values), Path(source)
    segmenter = open_model(model, device=chosen.device, precision=chosen.precision, fruit_size=chosen.fruit_size)
    job = _Job(segmenter, digest_model(segmenter.run), chosen, Path(out), overwrite)
    is_photos = split is None and path.is_dir() and is_frame_folder(path)
    photos = sort_images(path, list_entries(path))[0] if is_photos else []

    def work(found: Source, report: Progress) -> SegmentResult:
        if photos:
            return job.run(_Pictures.of_files(found.name, photos), report)
        video, labels = found.open()
        if video.reader != "pillow":
            return job.run(_Pictures.of_video(found.name, video), report)
        pictures = _Pictures.of_files(found.name, video.files)
        if split and labels and not pictures.video:  # The splits' photos may share one folder.
            pictures = _Pictures.of_files(found.name, [video.files[position] for position in labels])
        return job.run(pictures, report)

    folder = Source(video_name(path), lambda: (Video(path), {}))
    return run_each([folder] if photos else find_sources(path, split=split, no_mask=True), work, progress)


@dataclass(frozen=True)
class _Job:
    model: FrameModel
    digest: str | None
    settings: SegmentSettings
    out: Path
    overwrite: bool

    def run(self, pictures: _Pictures, progress: Progress) -> SegmentResult:
        pictures, classes = pictures.within(self.settings), self.model.classes
        output = SequenceOutput(self.out, pictures.name)
        masks = PredictionFolder(output.folder, pictures.names)
        table = self.out / f"{output.name}.counts.csv"
        drawn = [self.out / f"{output.name}.{name}{PHOTO_OVERLAY}" for name in pictures.names]
        overlays = ([output.overlay] if pictures.video else drawn) if self.settings.overlay else []
        flips = pictures.video is None if self.settings.flips is None else self.settings.flips
        recipe = self.settings.model_dump(include={"fruit_size", "precision"}) | {
            "command": "segment",
            "model": self.digest,
            "flips": flips,
            "pictures": [digest_files(pictures.files), pictures.names[0], pictures.names[-1]],
        }
        recipe |= frames_recipe(pictures.video) if pictures.video else {}
        if self.model.fruit_size != self.model.description.fruit_size:
            recipe["fruit_size"] = self.model.fruit_size
        files = [*masks.paths, table, output.table, *overlays]
        with output.claim(recipe, files, inputs=pictures.files, overwrite=self.overwrite):
            if not (skipped := output.finished):
                self._segment(pictures, masks, progress, flips=flips)
                found = _write_objects(output.table, pictures, masks, classes)
                counts = [each.total() for each in found]
                rows = zip(pictures.positions, pictures.names, counts, found, strict=True)
                columns = "frame", "name", "count", *(f"count_{name}" for name in classes)
                write_csv(table, columns, ((*row, *(each[name] for name in classes)) for *row, each in rows))
                if overlays:
                    _draw(overlays, pictures, masks, counts, progress)
                by_class = {name: sum(each[name] for each in found) for name in classes}
                output.finish({"counts": counts} | ({"classes": by_class} if classes else {}))
        named = dict(zip(pictures.names, output.summary["counts"], strict=True))
        by_class = output.summary.get("classes", {})
        return SegmentResult(output.name, output.folder, table, named, pictures.video is not None, skipped, by_class)

    def _segment(self, pictures: _Pictures, masks: PredictionFolder, progress: Progress, *, flips: bool) -> None:
        todo = sorted(masks.missing())
        with closing(read_ahead(pictures.read(todo))) as frames, write_behind() as writer:
            for index, maps in zip(todo, self.model.maps_of_each(frames, flips=flips), strict=True):
                progress(pictures.name, index, len(masks))
                writer.submit(_save_instances, masks, maps, index)


def _save_instances(masks: PredictionFolder, maps: FruitMaps, index: int) -> None:
    found = maps.detections(least=SURE)
    assert found.mask is not None
    confidence = mean_within(found.mask, maps.probability)
    masks.save(Prediction(found.mask, confidence, index=index, classes=dict(enumerate(found.classes, 1))))


def _write_objects(
    path: Path, pictures: _Pictures, masks: PredictionFolder, classes: Sequence[str]
) -> list[Counter[str | None]]:
    """Write a row for each fruit, and return each picture's counts by class."""
    counts: list[Counter[str | None]] = []

    def rows() -> Iterator[tuple[object, ...]]:
        for position, name, found in zip(pictures.positions, pictures.names, masks, strict=True):
            regions = measure_regions(found.mask)
            seconds = pictures.video.times[found.index] if pictures.video else None
            names = [found.classes.get(region.id) for region in regions]
            counts.append(Counter(names))
            objects = object_rows(replace(found, index=position), regions, name, seconds)
            for row, kind in zip(objects, names, strict=True):
                yield (*row, kind) if classes else row

    write_csv(path, (*COLUMNS, "class") if classes else COLUMNS, rows())
    return counts


def _draw(
    paths: list[Path], pictures: _Pictures, masks: PredictionFolder, counts: list[int], progress: Progress
) -> None:
    def caption(index: int) -> str:
        return f"{counts[index]} fruit"

    todo = [index for index, path in enumerate(paths) if not path.exists()]
    if pictures.video and todo:
        write_overlay(paths[0], pictures.video, masks, caption=caption, progress=progress)
        return
    for index, frame in zip(todo, pictures.read(todo), strict=True):
        progress(f"{pictures.name}: overlays", index, len(paths))
        write_image(paths[index], draw_overlay(frame, masks.load(index).mask, caption=caption(index)))
