"""Finds the picture that labels belong to. Paths inside label files are from another computer, and only hints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from vos.core.errors import VosError
from vos.io.images import list_entries
from vos.io.labels.base import ImageLabels
from vos.io.labels.names import PICTURE_FOLDERS, fold, spellings
from vos.io.labels.tree import Tree, sort_images


class _Index:
    """Pictures by name. A tool's prefix or suffix is undone on one side only, so augmented copies stay distinct."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self._own: dict[str, list[Path]] = {}
        self._earlier: dict[str, list[Path]] = {}
        for file in files:
            for step, name in enumerate(spellings(file.stem)):
                (self._earlier if step else self._own).setdefault(name, []).append(file)

    def named(self, names: list[str]) -> list[Path]:
        renamed = self._earlier.get(names[0], [])
        return next(filter(None, map(self._own.get, names)), renamed if len(renamed) == 1 else [])


class PictureFinder:
    """Lists each folder once. It looks in the usual places near a label file, and then anywhere in `tree`."""

    def __init__(self, tree: Tree) -> None:
        self._is_one_folder = len(tree.pictures) == 1 and len(tree.videos) < 2
        self._anywhere = _Index([file for files in tree.pictures.values() for file in files])
        self.index = cache(lambda folder: _Index(tree.pictures.get(folder) or sort_images(folder, _entries(folder))[0]))
        self._children = cache(lambda folder: {fold(path.name): path for path in _entries(folder) if path.is_dir()})
        self._places = cache(lambda *key: list(dict.fromkeys(self._search(*key))))

    def find(self, labels: ImageLabels) -> Path | None:
        names = spellings(labels.name)
        title = "" if fold(labels.source.stem).startswith(fold(labels.name)) else labels.source.stem
        for folder in self._places(labels.source.parent, labels.folders, title):
            if files := [file for file in self.index(folder).named(names) if file != labels.source]:
                return next((file for file in files if file.stem == labels.name), files[0])
        files = self._anywhere.named(names)
        # Every video has a frame 00005, so a number alone is no proof.
        is_proof = self._is_one_folder or not re.fullmatch(r"(frame[-_]?)?\d+", names[-1])
        return files[0] if len(files) == 1 and is_proof else None

    def _search(self, home: Path, folders: tuple[str, ...], title: str) -> Iterator[Path]:
        """The likeliest first: the stated folder, `train` for instances_train.json, images/x for labels/x."""
        above = [home, *home.parents[:3]]
        tails = [folders[start:] for start in range(max(len(folders) - 6, 0), len(folders))]
        tails += [(word,) for word in (*folders[:1], title, re.split(r"[-_]", title)[-1]) if word]
        routes = [(base, tail) for tail in tails for base in above[:2]]
        routes += [(base, tuple(path.name for path in reversed(above[:depth]))[1:]) for depth, base in enumerate(above)]
        for base, tail in routes:
            for middle in ((), *((name,) for name in PICTURE_FOLDERS)):
                folder: Path | None = base
                for name in middle + tail:
                    folder = folder and self._children(folder).get(fold(name))
                if folder:
                    yield folder


def _entries(folder: Path) -> list[Path]:
    with suppress(VosError):  # A folder above the labels may be closed to us.
        return list_entries(folder)
    return []
