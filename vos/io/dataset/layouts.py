"""Recognises a data set's layout and its splits."""

import os
from collections.abc import Collection
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.dataset.clip import Clip
from vos.io.dataset.davis import davis_clips, davis_splits, is_davis
from vos.io.dataset.loose import LooseLayout
from vos.io.labels.formats import TextReader
from vos.io.labels.names import fold, listed, source_of
from vos.io.labels.read import OnFault, no_classes, stop
from vos.io.labels.tree import scan
from vos.io.paths import require_input


class Dataset:
    """The sequences of one split. `split` may be left out where there is no choice.

    `classes` keeps only the objects of those names. `resolution` and `unsupervised` choose folders of the DAVIS layout.
    """

    def __init__(
        self,
        root: PathArg,
        split: str | None = None,
        *,
        classes: Collection[str] | None = None,
        resolution: str | None = None,
        unsupervised: bool = False,
        on_fault: OnFault = stop,
    ) -> None:
        self.root = Path(root)
        require_input(self.root)
        loose = None if is_davis(self.root) else _loose(root)
        splits = loose.splits if loose else list_splits(root)
        if split is None and len(splits) > 1:
            raise VosError("has several splits", f"Choose one with --split: {listed(splits)}.", path=root)
        self.is_davis = loose is None
        self.split = split if loose else split or next(iter(splits), None)
        self.sequences: list[Clip]
        if loose:
            self.sequences = loose.clips(split, classes, on_fault)
            return
        if classes:
            raise no_classes(self.root)
        file = davis_splits(self.root).get(fold(self.split)) if self.split else None
        if self.split and file is None:
            remedy = f"Use one of: {listed(splits)}." if splits else "Leave out --split."
            raise VosError(f"has no split '{split}'", remedy, path=root)
        self.sequences = davis_clips(self.root, file, resolution, unsupervised, on_fault)

    def group(self, clip: Clip, position: int) -> str:
        """The video or photo that a frame or a crop came from."""
        return clip.name if self.is_davis or clip.is_video_file else source_of(clip.frame_names[position], clip.name)


def _loose(root: PathArg) -> LooseLayout:
    return LooseLayout(Path(os.path.abspath(root)))  # noqa: PTH100 (a link keeps its name)


def list_splits(root: PathArg) -> list[str]:
    if is_davis(Path(root)):
        return [name for name in davis_splits(Path(root)) if "/" not in name]
    return _loose(root).splits


def is_dataset(path: PathArg) -> bool:
    """Whether this is a folder that holds labels as well as what they label."""
    path = Path(path)
    if not path.is_dir() or is_davis(path):
        return path.is_dir()
    tree = scan(path)
    return bool(tree.videos or tree.pictures) and (bool(tree.masks) or _hold_labels(tree.texts))


def _hold_labels(files: list[Path]) -> bool:
    reader = TextReader()
    for file in files:
        try:
            if any(labels.shapes for labels in reader.read(file) or ()):
                return True
        except VosError:
            if file.suffix.lower() != ".txt":  # So that the fault is shown, and the labels are not passed over.
                return True
    return False
