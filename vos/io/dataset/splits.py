"""Splits: which sequences or pictures belong together."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from vos.core.errors import VosError
from vos.io.labels import ImageLabels
from vos.io.labels.names import fold, listed
from vos.io.labels.read import OnFault
from vos.io.labels.text import read_text
from vos.io.labels.tree import TEXT_SUFFIXES, Tree
from vos.io.labels.yolo_config import read_yaml

USUAL = ("train", "val", "test")
_SPLIT = re.compile(r"(?:autosplit_)?(train|val|test)(?:ing|id|idation)?(?:\d{4})?(?:[-_](?:images|labels|masks))?")
_FILE_SPLIT = re.compile(r"(?:.*[-_])?(train|val|test)(?:ing|id|idation)?(?:\d{4})?(?:[-_.][a-z.]+)?")
# DAVIS 2016 lists frames: /JPEGImages/480p/bear/00000.jpg /Annotations/480p/bear/00000.png
_FRAME_LINE = re.compile(r"JPEGImages/(?:[^/]+/)??([^/]+)/[^/]+\.\w+(?:\s|$)", re.IGNORECASE)


def split_named(name: str) -> str:
    """`val` for `Validation` and `val2017`. Other names stay as they are."""
    match = _SPLIT.fullmatch(fold(name))
    return match[1] if match else fold(name)


class Splits:
    """A split is what a YOLO YAML file lists, or else a list (`val.txt`), or else the folders and files of its name."""

    def __init__(self, root: Path, tree: Tree) -> None:
        media = [*tree.videos, *(file for files in tree.pictures.values() for file in files)]
        self._root, self._stems = root, {fold(file.stem) for file in media}
        self._files = [*tree.texts, *tree.masks, *media]
        self._in_folder = cache(lambda folder: {*map(split_named, folder.relative_to(root).parts)})
        lists = [file for file in tree.texts if file.suffix.lower() == ".txt" and fold(file.stem) not in self._stems]
        self.lists: dict[str, list[Path]] = {}
        for file in lists:
            self.lists.setdefault(split_named(file.stem), []).append(file)
        stated = [
            pair for folder in dict.fromkeys(file.parent for file in tree.yamls) for pair in _yaml_splits(folder, root)
        ]
        self.lists |= {split: [place for name, place in stated if name == split] for split, _ in stated}
        self._all = {name for file in self._files for name in self.of_file(file)} | {*self.lists}
        self.names: list[str] = [name for name in USUAL if name in self._all]

    def require(self, split: str) -> str:
        if split_named(split) not in self._all:
            remedy = f"Use one of: {listed(self.names)}." if self.names else "Leave out --split."
            raise VosError(f"has no split '{split}'", remedy, path=self._root)
        return split_named(split)

    def of_file(self, file: Path) -> set[str]:
        """The splits that a file may belong to: its folders' names, and its own if it is not one picture's."""
        names, stem = self._in_folder(file.parent if self._root in file.parents else self._root), fold(file.stem)
        if file.suffix.lower() in TEXT_SUFFIXES - {".txt"} and stem not in self._stems:
            return names | {match[1] if (match := _FILE_SPLIT.fullmatch(stem)) else stem}
        return names

    def may_hold(self, split: str, file: Path) -> bool:
        """False for another split's file, which then need not be read."""
        names = self.of_file(file)
        return split in self.lists or split in names or split not in self.names or not names & {*self.names}

    def choose(self, split: str, found: list[ImageLabels], on_fault: OnFault) -> list[ImageLabels]:
        if split not in self.lists:
            return [labels for labels in found if split in self._of_labels(labels)]
        known = {name for file in self._files for name in _list_keys(file)}
        names = {labels: _label_list_keys(labels) for labels in found}
        files = (place for place in self.lists[split] if place.is_file())
        chosen = {name for file in files for name in choose_listed(file, known.union(*names.values()), on_fault)}
        return [
            one for one in found if chosen & names[one] or {*self.lists[split]} & {*(one.image or one.source).parents}
        ]

    def _of_labels(self, labels: ImageLabels) -> set[str]:
        """The label file's splits if it has a usual one, and otherwise also those of the picture's folder."""
        own = set() if getattr(labels, "implied", False) else self.of_file(labels.source)
        return own if labels.image is None or own & {*self.names} else own | self.of_file(labels.image)


def _yaml_splits(folder: Path, root: Path) -> Iterator[tuple[str, Path]]:
    """The split folders and lists of a YOLO YAML file. Paths may be another computer's, so their tails are tried."""
    fields = {split_named(key): value for key, value in read_yaml(folder).items()}
    for split in USUAL:
        for entry in value if isinstance(value := fields.get(split) or [], list) else [value]:
            parts = PurePosixPath(*(str(each).replace("\\", "/") for each in (fields.get("path") or "", entry))).parts
            ends = [parts[at:] for at in range(len(parts)) if not {"/", ".."} & {*parts[at:]}]
            if place := next(
                filter(Path.exists, (home.joinpath(*end) for end in ends for home in (folder, root))), None
            ):
                yield split, place


def _label_list_keys(labels: ImageLabels) -> set[str]:
    picture = labels.image or labels.source.with_name(f"{labels.name}.jpg")
    return {*_list_keys(picture), *map(fold, (labels.source.stem, *labels.folders[-1:]))}


def _list_keys(file: Path) -> list[str]:
    """The ways that a split list may name a file: `day1/images/a`, `images/a`, `a`, or its folder."""
    parts = fold(file.with_suffix("").as_posix()).split("/")[-6:]
    return ["/".join(parts[at:]) for at in range(len(parts))] + parts[-2:-1]


def read_split(path: Path) -> list[str]:
    """The entries, once each. Callers only look them up among what is on disk, and never make a path of one."""
    entries = []
    for line in read_text(path).splitlines():
        entry = re.sub(r"(^|\s)#.*", "", line).replace("\\", "/").strip(" \t\xa0,;\"'")
        frame = _FRAME_LINE.search(entry)
        entries.append(frame[1] if frame else entry.rstrip("/"))
    if not any(entries):
        raise VosError("lists nothing", "Write one name a line.", path=path)
    return list(dict.fromkeys(filter(None, entries)))


def choose_listed(path: Path, names: Iterable[str], on_fault: OnFault) -> list[str]:
    """Those of `names` that the split file lists, in its order."""
    known = {name: name for name in names}
    known = {fold(name): name for name in known} | known
    chosen = {entry: next(filter(None, map(known.get, _spellings(entry))), None) for entry in read_split(path)}
    if missing := [f"'{entry}'" for entry, name in chosen.items() if name is None]:
        remedy = "Add them or take them off the list; start a title or comment with #."
        on_fault(VosError(f"lists what the data set does not hold: {listed(missing, 50)}", remedy, path=path))
    return list(dict.fromkeys(filter(None, chosen.values())))


def _spellings(entry: str) -> list[str]:
    """An entry may be a bare name, or the path of a picture or a video, of which the longest known end counts."""
    is_file = re.fullmatch(r"\.[a-z]\w{1,3}", PurePosixPath(entry).suffix.lower())
    return [entry, fold(entry), *(_list_keys(Path(entry))[: entry.count("/") + 1][:6] if is_file else [])]
