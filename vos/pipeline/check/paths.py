"""Decides what a path is, and runs the checks that apply."""

from pathlib import Path

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg, Progress, no_progress
from vos.io.dataset import Clip, Dataset, is_dataset, list_splits
from vos.io.dataset.davis import is_davis
from vos.io.dataset.layouts import NoLabels
from vos.io.images import IMAGE_SUFFIXES
from vos.io.labels import read_labels
from vos.io.labels.formats import FORMATS
from vos.io.labels.names import listed
from vos.io.labels.tree import TEXT_SUFFIXES, Tree, scan, sort_images
from vos.io.output import RUN_MARKER
from vos.io.paths import require_input
from vos.io.video import Video
from vos.pipeline.check.footage import FootageChecker, Preview, are_frames, describe_sizes
from vos.pipeline.check.leaks import Sample, check_leaks
from vos.pipeline.check.objects import LabelChecker, check_ids
from vos.pipeline.check.report import CheckReport, counted


@takes_paths
def check(path: PathArg, *, split: str | None = None, progress: Progress = no_progress) -> CheckReport:
    """Decode all of a video, picture, label file or data set, and report what it holds and what is wrong with it.

    Nothing is raised. The report's `contents`, `faults` and `warnings` are lists of lines; `ok` means no faults.

        report = vos.check("orchard", split="train")
        assert report.ok, report.faults
    """
    report = CheckReport(Path(path))
    with report.catching(), report.listening():
        _Checker(report, progress).path(Path(path), split)
    # Splits may overlap, and then find the same things.
    for lines in (report.contents, report.faults, report.warnings):
        lines[:] = dict.fromkeys(lines)
    return report


class _Checker:
    def __init__(self, report: CheckReport, progress: Progress) -> None:
        self.report, self.progress = report, progress
        self.footage = FootageChecker(report, progress)

    def path(self, path: Path, split: str | None) -> None:
        require_input(path)
        tree = scan(path) if path.is_dir() else Tree()
        if (path / RUN_MARKER).exists() and not tree.videos:
            self.report.contents.append("a training run: give it as --encoder, --model, --segmenter or --fusion")
        elif split is not None or is_dataset(path):
            self.dataset(path, split, tree.videos)
        elif tree.videos or tree.pictures:
            self.unlabelled(tree)
        elif path.is_dir() or path.suffix.lower() in TEXT_SUFFIXES or sort_images(path.parent, [path])[1]:
            self.labels(path)
        elif path.suffix.lower() not in IMAGE_SUFFIXES:
            self.footage.video(Video(path))
        elif picture := self.footage.picture(path):
            self.report.contents.append(f"a picture of {describe_sizes([picture.size])}")

    def unlabelled(self, tree: Tree) -> None:
        for video in tree.videos:
            with self.report.catching():
                self.footage.video(Video(video))
        for folder, files in tree.pictures.items():
            sizes = describe_sizes([picture.size for picture in self.footage.folder(folder, files).values()])
            self.report.contents.append(f"{folder}: {counted(len(files), 'picture')} of {sizes or 'no readable size'}")
        self.report.contents.append("no labels")
        if unread := listed(file.name for file in tree.texts if file.suffix.lower() != ".txt"):
            self.report.warnings.append(f"{self.report.path}: no labels were found in {unread}. Give {FORMATS}.")

    def labels(self, path: Path) -> None:
        found = read_labels(path, on_fault=self.report.add_fault)
        objects = LabelChecker(self.report)
        tracks: dict[Path, list[tuple[str, set[int]]]] = {}
        for done, labels in enumerate(found, 1):
            picture = labels.image and self.footage.picture(labels.image)
            ids = objects.add(labels, picture.size if picture else None, is_video=not labels.image)
            if ids is not None and (labels.frame is not None or (not labels.image and labels.has_ids)):
                tracks.setdefault(labels.source.parent.joinpath(*labels.folders), []).append((labels.name, ids))
            self.progress("Labels", done, len(found))
        for source, frames in tracks.items():
            check_ids(self.report, source, frames)
        self.report.contents.append(objects.finish(str(path)))
        if lost := [labels.name for labels in found if labels.image is None]:
            problem = f"{path}: no picture was found for {listed(lost)}."
            if len(lost) < len(found):
                self.report.faults.append(f"{problem} Put it with the others.")
            else:
                self.report.warnings.append(
                    f"{problem} To compare them, check a folder that also holds the pictures or video."
                )

    def dataset(self, root: Path, only: str | None, videos: list[Path]) -> None:
        samples: dict[str, list[Sample]] = {}
        splits: list[str | None] = [only] if only else [*list_splits(root)]
        used: set[Path] = set()
        for split in splits or [None]:
            with self.report.catching():
                try:
                    dataset = Dataset(root, split, on_fault=self.report.add_fault)
                except NoLabels:
                    if not splits and videos:
                        return self.unlabelled(scan(root))
                    if len(splits) < 2 and self.report.ok:
                        raise
                    self.report.warnings += [f"{root}: split '{split}' has no labels."] * bool(split)
                    continue
                used |= {clip.source.resolve() for clip in dataset.sequences}
                samples[split or ""] = self.split(dataset, f"split {split}" if split else "data set")
        check_leaks(self.report, samples)
        if samples and not only and not is_davis(root):
            self.unused(root, [video for video in videos if video.resolve() not in used])

    def unused(self, root: Path, videos: list[Path]) -> None:
        if videos:
            problem = f"no labels were found for {listed(video.name for video in videos)}"
            self.report.warnings.append(f"{root}: {problem}. A video's labels go in a folder or file of its name.")
        for video in videos:
            with self.report.catching():
                self.footage.video(Video(video))

    def split(self, dataset: Dataset, title: str) -> list[Sample]:
        objects, samples, sizes = LabelChecker(self.report), [], []
        for clip in dataset.sequences:
            with self.report.catching():
                seen = self.clip(clip, objects, dataset)
                sizes += [picture.size for picture in seen.values()]
                samples += [
                    Sample(f"{clip.name}/{clip.frame_names[at]}", dataset.group(clip, at), seen[at].thumbnail)
                    for at in clip.labels
                    if at in seen
                ]
        if bare := [clip.name for clip in dataset.sequences if not clip.has_frames]:
            problem = f"{title} has masks but no frames for {listed(bare)}"
            self.report.add_fault(
                VosError(problem, "Add them: without, it serves only for scoring.", path=dataset.root)
            )
        held = f"{counted(len(dataset.sequences), 'sequence')} of {describe_sizes(sizes) or 'unknown size'}"
        self.report.contents.append(f"{title}: {held}; {objects.finish(f'{dataset.root}, {title}')}")
        return samples

    def clip(self, clip: Clip, objects: LabelChecker, dataset: Dataset) -> dict[int, Preview]:
        if clip.is_video_file:
            seen = self.footage.video(clip.video, clip.labels)
        else:
            seen = self.footage.folder(
                clip.source, clip.frame_files, is_video=dataset.is_davis, is_split=bool(dataset.split)
            )
        if not clip.labels:
            self.report.add_fault(VosError("has no labels", "Add at least its first frame's mask.", path=clip.source))
        is_video = dataset.is_davis or clip.is_video_file or are_frames(clip.frame_names)
        frames = []
        for done, (position, labels) in enumerate(clip.labels.items(), 1):
            ids = objects.add(labels, seen[position].size if position in seen else None, is_video=is_video)
            has_ids = not labels.classes if labels.path else labels.has_ids
            if ids is not None and is_video and has_ids:
                frames.append((labels.name, ids))
            self.progress(f"{clip.name} labels", done, len(clip.labels))
        check_ids(self.report, clip.source, frames)
        return seen
