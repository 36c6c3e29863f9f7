"""Recognises a data set's layout and its splits."""

from collections.abc import Collection
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.dataset.clip import Clip
from vos.io.dataset.davis import davis_clips, davis_splits, is_davis
from vos.io.dataset.loose import LooseLayout, is_predicted
from vos.io.labels.formats import FORMATS, TextReader
from vos.io.labels.names import fold, listed, source_of
from vos.io.labels.read import OnFault, no_classes, stop
from vos.io.labels.tree import scan
from vos.io.paths import require_input


class NoLabels(VosError):
    """A data set or a split that has only footage."""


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
        loose = None if is_davis(self.root) else LooseLayout(root)
        splits = loose.splits.names if loose else list_splits(root)
        if split is None and len(splits) > 1:
            raise VosError("has several splits", f"Choose one with --split: {listed(splits)}.", path=root)
        self.is_davis = loose is None
        self.split = split if loose else split or next(iter(splits), None)
        self.sequences: list[Clip]
        if loose:
            clips = loose.clips(split, classes, on_fault)
            self.sequences = [clip for clip in clips if clip.find_labels()]
            if not self.sequences:
                where = f" in split '{split}'" if split else ""
                raise NoLabels(f"holds no labels that can be read{where}", f"Add {FORMATS}.", path=root)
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


def list_splits(root: PathArg) -> list[str]:
    if is_davis(Path(root)):
        return [name for name in davis_splits(Path(root)) if "/" not in name]
    return LooseLayout(root).splits.names


def is_dataset(path: PathArg) -> bool:
    """Whether this is a folder that holds labels as well as what they label."""
    path = Path(path)
    if not path.is_dir() or is_davis(path):
        return path.is_dir()
    tree = scan(path)
    has_footage, reader = bool(tree.videos or tree.pictures), TextReader()
    for file in [] if tree.masks else tree.texts:
        try:
            found = [labels for labels in reader.read(file) or () if labels.shapes and not is_predicted(labels)]
            if found and (has_footage or found[0].embedded):
                return True
        except VosError:
            if has_footage and file.suffix.lower() != ".txt":  # So that the fault is shown, and not passed over.
                return True
    return has_footage and bool(tree.masks)
