"""Recognises a data set's layout and its splits."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.dataset.clip import Clip
from vos.io.dataset.davis import davis_clips, davis_splits, is_davis
from vos.io.images import list_files
from vos.io.labels import read_labels
from vos.io.labels.names import fold, listed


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
    ) -> None:
        self.root = Path(root)
        if not self.root.exists():
            raise VosError("does not exist", "Check the data set's path.", path=root)
        splits = list_splits(root)
        if split is None and len(splits) > 1:
            raise VosError("has several splits", f"Choose one with --split: {listed(splits)}.", path=root)
        self.split = split or next(iter(splits), None)
        self.sequences: list[Clip]
        if is_davis(self.root):
            file = None if self.split is None else davis_splits(self.root).get(fold(self.split))
            if self.split and file is None:
                raise VosError(f"has no split '{split}'", f"Use one of: {listed(splits)}.", path=root)
            self.sequences = davis_clips(self.root, file, resolution, unsupervised)
        else:
            frames = partial(list_files, self.root, {".jpg"})
            self.sequences = [Clip(self.root.name, self.root, partial(read_labels, root), frames)]


def list_splits(root: PathArg) -> list[str]:
    return [name for name in davis_splits(Path(root)) if "/" not in name]


def is_dataset(path: PathArg) -> bool:
    return is_davis(Path(path))
