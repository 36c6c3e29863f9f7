"""Data sets with no fixed layout: labels anywhere under a folder, beside videos, frames or photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from vos.core.errors import VosError
from vos.io.dataset.clip import Clip
from vos.io.dataset.frames import video_hints
from vos.io.dataset.splits import choose_listed
from vos.io.images import list_entries
from vos.io.labels import ImageLabels, read_labels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.formats import FORMATS
from vos.io.labels.names import fold, frame_number, listed, video_name
from vos.io.labels.read import OnFault, read_tree
from vos.io.labels.tree import TEXT_SUFFIXES, Tree, scan, sort_images

_SPLIT = re.compile(r"(?:.*[-_])?(train|val|test)(?:ing|id|idation)?(?:\d{4})?(?:[-_.][a-z.]+)?")
_FOLDER_SPLIT = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:\d{4})?(?:[-_](?:images|labels|masks))?")


def split_named(name: str) -> str:
    """`val` for `Validation` and `val2017`. Other names stay as they are."""
    match = _FOLDER_SPLIT.fullmatch(fold(name))
    return match[1] if match else fold(name)


class LooseLayout:
    """A split is a folder (`train/`, `labels/train/`), a label file (`train.json`) or a list (`train.txt`)."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.tree = scan(root) if root.is_dir() else Tree()
        media = [*self.tree.videos, *(file for files in self.tree.pictures.values() for file in files)]
        self._stems = {fold(file.stem) for file in media}
        self._lists = {
            split_named(file.stem): file
            for file in self.tree.texts
            if file.suffix.lower() == ".txt"
            and _FOLDER_SPLIT.fullmatch(fold(file.stem))
            and fold(file.stem) not in self._stems
        }
        files = [*self.tree.texts, *self.tree.masks, *self.tree.videos, *(f[0] for f in self.tree.pictures.values())]
        self._folder_splits: dict[Path, set[str]] = {}
        named = {name for file in files for name in self._names(file)} | set(self._lists)
        self.splits: list[str] = [name for name in ("train", "val", "test") if name in named]
        self._all_names = named

    def clips(self, split: str | None, classes: Collection[str] | None, on_fault: OnFault) -> list[Clip]:
        found = (
            self._labels(split, classes, on_fault) if self.root.is_dir() else read_labels(self.root, classes=classes)
        )
        if not found:
            where = f" in split '{split}'" if split else ""
            raise VosError(f"holds no labels that can be read{where}", f"Add {FORMATS}.", path=self.root)
        videos: dict[str, list[Path]] = defaultdict(list)
        for video in self.tree.videos:
            if split is None or not self._in_other(video, split_named(split)):
                videos[fold(video.stem)].append(video)
        by_source: dict[Path | None, list[ImageLabels]] = defaultdict(list)
        for labels in found:
            by_source[_source_of(labels, videos) or self._frames_of(labels)].append(labels)
        every = [video for namesakes in videos.values() for video in namesakes]
        if len(every) == 1 and list(by_source) == [None] and all(_may_be_frame(one, every[0].stem) for one in found):
            by_source = {every[0]: found}  # With one video and no pictures, the labels' folder may have any name.
        if lost := by_source.pop(None, None):
            problem = f"labels pictures that were not found: {listed(labels.name for labels in lost)}"
            remedy = "Put photos beside their labels or in `images`, and a video's labels in a folder of its name."
            on_fault(VosError(problem, remedy, path=lost[0].source))
        clips = [self._clip(source, labels, on_fault) for source, labels in by_source.items() if source]
        uses = Counter(fold(clip.name) for clip in clips)
        clips = [clip if uses[fold(clip.name)] == 1 else replace(clip, name=self._long_name(clip)) for clip in clips]
        return sorted(clips, key=lambda clip: clip.name)

    def _frames_of(self, labels: ImageLabels) -> Path | None:
        hints = video_hints(labels) if labels.frame is not None else []
        return next((f for hint in hints for f in self.tree.pictures if fold(video_name(f)) == hint), None)

    def _labels(self, split: str | None, classes: Collection[str] | None, on_fault: OnFault) -> list[ImageLabels]:
        texts = [file for file in self.tree.texts if file not in self._lists.values()]
        if split is None:
            found = read_tree(replace(self.tree, texts=texts), classes, on_fault)
            # What was set apart, say for testing, is not taken with the rest unasked.
            return [labels for labels in found if not self._names_of(labels) & set(self.splits)] or found
        wanted = split_named(split)
        if wanted not in self._all_names:
            remedy = f"Use one of: {listed(self.splits)}." if self.splits else "Leave out --split."
            raise VosError(f"has no split '{split}'", remedy, path=self.root)
        own_list = next(
            (file for file in texts if fold(file.name) == f"{wanted}.txt" and wanted not in self._stems), None
        )
        listing = self._lists.get(wanted, own_list)
        texts, masks = (
            [file for file in files if file != listing and (listing or not self._in_other(file, wanted))]
            for files in (texts, self.tree.masks)
        )
        found = read_tree(replace(self.tree, texts=texts, masks=masks), classes, on_fault)
        if listing is None:
            # Where splits share one folder of pictures, those without a YOLO file here may be another split's.
            found = [
                labels
                for labels in found
                if not _is_implied(labels) or wanted in self._names(labels.image or self.root)
            ]
            return [labels for labels in found if wanted in self._names_of(labels)]
        chosen = set(choose_listed(listing, self._stems.union(*map(_listed_as, found)), on_fault))
        return [labels for labels in found if chosen & _listed_as(labels)]

    def _names(self, file: Path) -> set[str]:
        """The splits that a file may belong to: its folders' names, and its own if it is not one picture's."""
        if file.parent not in self._folder_splits:
            inside = file.parent.is_relative_to(self.root)
            self._folder_splits[file.parent] = set(
                map(split_named, file.parent.relative_to(self.root).parts if inside else ())
            )
        stem = fold(file.stem)
        if file.suffix.lower() not in TEXT_SUFFIXES or stem in self._stems:
            return self._folder_splits[file.parent]
        match = _SPLIT.fullmatch(stem) if file.suffix.lower() != ".txt" else None
        return self._folder_splits[file.parent] | {match[1] if match else stem}

    def _names_of(self, labels: ImageLabels) -> set[str]:
        """A label file's own split outranks that of the folder in which its picture lies."""
        own = self._names(labels.source)
        return own if labels.image is None or own & set(self.splits) else own | self._names(labels.image)

    def _in_other(self, file: Path, wanted: str) -> bool:
        return wanted not in self._names(file) and wanted in self.splits and bool(self._names(file) & set(self.splits))

    def _clip(self, source: Path, found: list[ImageLabels], on_fault: OnFault) -> Clip:
        if not source.is_dir():
            return Clip(source.stem, source, partial(list, found), None, on_fault)
        pictures = self.tree.pictures.get(source) or sort_images(source, list_entries(source))[0]
        return Clip(video_name(source), source, partial(list, found), partial(list, pictures), on_fault)

    def _long_name(self, clip: Clip) -> str:
        return f"{clip.source.parent.name}-{clip.name}"


def _listed_as(labels: ImageLabels) -> set[str]:
    folder = (labels.image or labels.source).parent.name
    return {
        fold(name)
        for name in (labels.name, f"{folder}/{labels.name}", folder, labels.source.stem, *labels.folders[-1:])
    }


def _source_of(labels: ImageLabels, videos: dict[str, list[Path]]) -> Path | None:
    """The video file of which this is a frame, or else the folder in which its picture lies."""
    for hint in video_hints(labels):
        if hint in videos and _may_be_frame(labels, hint):
            return max(videos[hint], key=lambda video: len(set(video.parents) & set(labels.source.parents)))
    return labels.image and labels.image.parent


def _may_be_frame(labels: ImageLabels, video: str) -> bool:
    is_first = fold(labels.name) == fold(video) and labels.image is None
    return labels.frame is not None or frame_number(labels.name, video) is not None or is_first


def _is_implied(labels: ImageLabels) -> bool:
    return isinstance(labels, DrawnLabels) and labels.implied
