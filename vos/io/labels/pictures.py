"""Finds the picture that labels belong to. Paths inside label files are from another computer, and only hints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vos.core.errors import VosError
from vos.io.images import list_entries
from vos.io.labels.base import ImageLabels
from vos.io.labels.names import PICTURE_FOLDERS, fold
from vos.io.labels.tree import Tree, sort_images

_Index = dict[str, list[Path]]


class PictureFinder:
    """Lists each folder once. It looks in the usual places near a label file, and then anywhere in `tree`."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._indices = {folder: _index(files) for folder, files in tree.pictures.items()}
        self._anywhere = _index([file for files in tree.pictures.values() for file in files])
        self._children: dict[Path, dict[str, Path]] = {}
        self._places: dict[tuple[Path, tuple[str, ...], str], list[Path]] = {}

    def find(self, labels: ImageLabels) -> Path | None:
        name = fold(labels.name)
        title = "" if fold(labels.source.stem).startswith(name) else labels.source.stem
        key = labels.source.parent, labels.folders, title
        if key not in self._places:
            self._places[key] = list(dict.fromkeys(self._search(*key)))
        for folder in self._places[key]:
            if files := [file for file in self._pictures(folder).get(name, ()) if file != labels.source]:
                return next((file for file in files if file.stem == labels.name), files[0])
        files = self._anywhere.get(name, [])
        # Every video has a frame 00005, so a number alone is no proof.
        return files[0] if len(files) == 1 and (len(self._tree.pictures) == 1 or not name.isdecimal()) else None

    def neighbours(self, picture: Path) -> list[Path]:
        """The pictures in the same folder."""
        return [file for files in self._pictures(picture.parent).values() for file in files]

    def _search(self, home: Path, folders: tuple[str, ...], title: str) -> Iterator[Path]:
        """The likeliest first: the stated folder, `train` for instances_train.json, images/x for labels/x."""
        above = [home, *home.parents[:3]]
        tails = [folders[start:] for start in range(max(len(folders) - 6, 0), len(folders))]
        tails += [(word,) for word in (title, re.split(r"[-_]", title)[-1]) if word]
        routes = [(base, tail) for tail in tails for base in above[:2]]
        routes += [(base, tuple(path.name for path in reversed(above[:depth]))[1:]) for depth, base in enumerate(above)]
        for base, tail in routes:
            for middle in ((), *((name,) for name in PICTURE_FOLDERS)):
                if folder := self._descend(base, middle + tail):
                    yield folder

    def _descend(self, folder: Path, names: tuple[str, ...]) -> Path | None:
        for name in names:
            if folder not in self._children:
                self._children[folder] = {fold(entry.name): entry for entry in _entries(folder) if entry.is_dir()}
            if (child := self._children[folder].get(fold(name))) is None:
                return None
            folder = child
        return folder

    def _pictures(self, folder: Path) -> _Index:
        if folder not in self._indices:
            self._indices[folder] = _index(sort_images(folder, _entries(folder))[0])
        return self._indices[folder]


def _entries(folder: Path) -> list[Path]:
    with suppress(VosError):  # A folder above the labels may be closed to us.
        return list_entries(folder)
    return []


def _index(files: list[Path]) -> _Index:
    index: _Index = {}
    for file in files:
        index.setdefault(fold(file.stem), []).append(file)
    return index
