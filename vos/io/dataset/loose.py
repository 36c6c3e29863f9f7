"""Data sets with no fixed layout: labels anywhere under a folder, beside videos, frames or photos."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.dataset.clip import Clip
from vos.io.dataset.frames import match_pictures
from vos.io.dataset.splits import Splits
from vos.io.dataset.video_match import VideoMatcher, video_hints
from vos.io.images import image_size, list_entries
from vos.io.labels import ImageLabels, coco, mot, read_labels, yolo
from vos.io.labels.names import fold, frame_number, is_frame_name, listed, original, video_name
from vos.io.labels.read import OnFault, read_tree
from vos.io.labels.tree import Tree, scan, sort_images
from vos.io.paths import absolute

_warn = logging.getLogger("vos").warning


class UnmatchedLabels(VosError):
    """Labels that belong to no picture or video of the data set."""


class LooseLayout:
    def __init__(self, root: PathArg) -> None:
        self.root = absolute(root)
        self.tree = scan(self.root) if self.root.is_dir() else Tree()
        self.splits = Splits(self.root, self.tree)

    def clips(
        self, split: str | None, classes: Collection[str] | None, on_fault: OnFault, *, every_split: bool = False
    ) -> list[Clip]:
        """Every sequence of the split, with or without labels."""
        split = split and self.splits.require(split)
        footage = [path for path in self.tree.sequences() if not split or self.splits.may_hold(split, path / "_")]
        found = self._labels(split, classes, on_fault)
        if not (split or every_split):  # Named splits, such as `test`, are left out by default.
            apart = {labels for name in self.splits.names for labels in self.splits.choose(name, found, lambda _: None)}
            found = [labels for labels in found if labels not in apart] or found
        by_source = self._attach(found, footage, on_fault)
        taken = {labels.image.parent for own in by_source.values() for labels in own if labels.image}
        bare = [path for path in footage if path not in taken and split in (None, *self.splits.of_file(path / "_"))]
        names = unique_names([*by_source, *bare])
        clips = [self._clip(name, source, by_source.get(source, []), on_fault) for source, name in names.items()]
        return sorted(clips, key=lambda clip: clip.name)

    def _labels(self, split: str | None, classes: Collection[str] | None, on_fault: OnFault) -> list[ImageLabels]:
        if not self.root.is_dir():
            return read_labels(self.root, classes=classes)
        lists = {file for name in (*self.splits.names, split) for file in self.splits.lists.get(name or "", ())}
        texts, masks = (
            [file for file in files if file not in lists and (not split or self.splits.may_hold(split, file))]
            for files in (self.tree.texts, self.tree.masks)
        )
        found = read_tree(replace(self.tree, texts=texts, masks=masks), classes, on_fault)
        predicted = {labels.source for labels in found if is_predicted(labels)}
        found = [labels for labels in found if labels.source not in predicted]
        return self.splits.choose(split, found, on_fault) if split else found

    def _attach(
        self, found: list[ImageLabels], footage: list[Path], on_fault: OnFault
    ) -> dict[Path, list[ImageLabels]]:
        """Group labels by their video file, or else by the folder of their pictures."""
        footage = [path for path in footage if path.is_file() or path in self.tree.pictures]
        matcher, videos = VideoMatcher(footage, self.root), [path for path in footage if path.is_file()]
        by_source: dict[Path, list[ImageLabels]] = defaultdict(list)
        pictured: dict[tuple[Path, tuple[Path, ...]], list[ImageLabels]] = defaultdict(list)
        unmatched = []
        for labels in found:
            named = matcher.named(labels) if videos or not labels.image else []
            named = [path for path in named if _may_be_frame(labels, video_name(path))]
            if labels.image and not (named and labels.frame is not None):
                pictured[labels.image.parent, tuple(filter(Path.is_file, named))].append(labels)
            elif len(named) == 1:
                by_source[named[0]].append(labels)
            else:
                unmatched.append(labels)
        for (folder, hinted), group in pictured.items():
            tried = hinted or (videos if all(is_frame_name(labels.name) for labels in group) else ())
            if not (frames := _as_frames(group, tried, anywhere=bool(hinted))) and hinted:
                _warn("%r: its pictures are no frames of %r, so they count as photos.", str(folder), hinted[0].name)
            for source, labels in frames or [(folder, labels) for labels in group]:
                by_source[source].append(labels)
        if len(only := videos or footage) == 1 and not by_source:  # Then the labels' folder may have any name.
            for labels in unmatched:
                if _may_be_frame(labels, video_name(only[0])) and not matcher.conflict(labels, only[0]):
                    by_source[only[0]].append(labels)
        placed = {labels for own in by_source.values() for labels in own}
        self._report([labels for labels in unmatched if labels not in placed], placed, footage, on_fault)
        return by_source

    def _report(
        self, unmatched: list[ImageLabels], placed: set[ImageLabels], footage: list[Path], on_fault: OnFault
    ) -> None:
        """Warn of a stray file such as `gps.csv` or `first.png`. Other unmatched labels are an error."""
        exports = {labels.export for labels in placed}
        lone = {one for one in unmatched if one.name == one.source.stem and one.export not in exports}
        if strays := {one for one in lone if (placed or self.tree.videos) and not is_frame_name(one.name)}:
            message = "%r: passed over %s, not named after a picture or video here. To use a mask, give it as --mask."
            _warn(message, str(self.root), listed(sorted(repr(one.source.name) for one in strays)))
        if unmatched := [labels for labels in unmatched if labels not in strays]:
            namesakes = [path for path in footage if original(video_name(path)) in video_hints(unmatched[0])]
            on_fault(_not_found(unmatched, namesakes))

    def _clip(self, name: str, source: Path, found: list[ImageLabels], on_fault: OnFault) -> Clip:
        if not source.is_dir():
            return Clip(name, source, partial(list, found), None, on_fault)
        # Synthetic frames are flat enough to pass for masks, so a folder of only masks is taken as frames.
        pictures = self.tree.pictures.get(source) or next(filter(None, sort_images(source, list_entries(source))), [])
        return Clip(name, source, partial(list, found), partial(list, pictures), on_fault)


def unique_names(paths: list[Path]) -> dict[Path, str]:
    """Each sequence's name, with as much of its path as tells it from its namesakes: `day1-row7`, `row7-mov`."""
    names = {path: video_name(path) for path in paths}
    for depth in count():
        uses, beside = Counter(map(fold, names.values())), Counter((p.parent, fold(name)) for p, name in names.items())
        if not (clashing := [path for path in names if uses[fold(names[path])] > 1 and depth < len(path.parents)]):
            break
        for path in clashing:
            if beside[path.parent, fold(names[path])] == 1:
                names[path] = f"{path.parents[depth].name}-{names[path]}"
            elif path.is_file() == all(p.is_file() for p in clashing if p.parent == path.parent):
                names[path] += f"-{path.suffix[1:] or 'pictures'}"
    return names


def _as_frames(group: list[ImageLabels], videos: Collection[Path], anywhere: bool) -> list[tuple[Path, ImageLabels]]:
    """Pair each of the labels with its video. Empty unless every picture is a different frame of one of `videos`."""
    best: dict[ImageLabels, tuple[float, Path, int | None]] = {}
    for path in videos:
        from vos.io.video import Video

        with suppress(VosError):  # A damaged video is reported when it is read.
            video = Video(path)
            fitting = [one for one in group if one.format == yolo.NAME or image_size(one.image or "") == video.size]
            matches = match_pictures(fitting, video, anywhere=anywhere)
            for labels in fitting:
                distance, position = matches.get(labels, (0, labels.frame)) or (None, None)
                if distance is not None and (labels not in best or distance < best[labels][0]):
                    best[labels] = distance, path, position
    if len({(path, labels.name if at is None else at) for labels, (_, path, at) in best.items()}) < len(group):
        return []
    return [(path, replace(labels, frame=at)) for labels, (_, path, at) in best.items()]


def _may_be_frame(labels: ImageLabels, video: str) -> bool:
    is_numbered = labels.frame is not None or frame_number(labels.name, video) is not None
    return is_numbered or original(labels.name) == original(video) or bool(labels.image and is_frame_name(labels.name))


def is_predicted(labels: ImageLabels) -> bool:
    """Whether a detector or tracker wrote the file."""
    is_truth = mot.is_ground_truth(labels.source)
    is_found = labels.format == mot.NAME and not is_truth and any(s.id is None or s.score < 1 for s in labels.shapes)
    return is_found or labels.format == coco.RESULTS_NAME


def _not_found(unmatched: list[ImageLabels], namesakes: list[Path]) -> VosError:
    problem = f"labels pictures that were not found: {listed(labels.name for labels in unmatched)}"
    remedy = "Put photos beside their labels or in `images`, and a video's labels in a folder of its name."
    if re.match(r"task-\d+-annotation-\d+-by-", unmatched[0].name):
        problem = "is one of Label Studio's brush PNGs, which do not name their photos"
        remedy = "Export the project as COCO, or save one mask a photo under the photo's name."
    elif namesakes and not any(map(Path.is_dir, namesakes)):
        problem = f"is named after {listed(namesakes)}, but its folders or frame names fit no one video"
        remedy = "Keep labels in folders named as their video's are: labels/day1/row7 for videos/day1/row7.mp4."
    return UnmatchedLabels(problem, remedy, path=unmatched[0].source)
