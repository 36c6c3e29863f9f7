"""Sorts the files under a folder into videos, pictures, masks and text, opening only a few."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vos.core.errors import VosError
from vos.io.images import IMAGE_SUFFIXES, list_entries, open_image
from vos.io.labels.names import PICTURE_FOLDERS, fold, without_mask_suffix
from vos.io.output import OVERLAY, STATE
from vos.io.video import VIDEO_SUFFIXES

TEXT_SUFFIXES = frozenset({".json", ".xml", ".csv", ".tsv", ".txt"})
_MASK_FOLDER = re.compile(r"(.*[-_ ])?(masks?|gt|ground.?truth|segmentation\w*)")
_LOSSLESS = frozenset({".png", ".bmp", ".tif", ".tiff"})


@dataclass
class Tree:
    videos: list[Path] = field(default_factory=list)
    pictures: dict[Path, list[Path]] = field(default_factory=dict)
    """By folder."""
    masks: list[Path] = field(default_factory=list)
    texts: list[Path] = field(default_factory=list)


def scan(root: Path) -> Tree:
    tree, seen, folders = Tree(), set(), [root]
    while folders:
        folder = folders.pop()
        if folder.resolve() in seen:  # Links may lead round in a circle.
            continue
        seen.add(folder.resolve())
        entries = list_entries(folder)
        inner = {entry: None for entry in entries if entry.is_dir()}
        folders += [entry for entry in reversed(inner) if _may_hold_labels(entry)]
        files = [
            entry for entry in entries if entry not in inner and not entry.name.endswith((OVERLAY, ".objects.csv"))
        ]
        tree.videos += [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
        tree.texts += [file for file in files if file.suffix.lower() in TEXT_SUFFIXES]
        pictures, masks = sort_images(folder, files)
        tree.masks += masks
        if pictures:
            tree.pictures[folder] = pictures
    return tree


def subfolders(folder: Path) -> list[Path]:
    return [entry for entry in list_entries(folder) if entry.is_dir()] if folder.is_dir() else []


def _may_hold_labels(folder: Path) -> bool:
    if folder.name == "SegmentationClass":  # Pascal VOC's, which repeats the instance masks without their ids.
        return not folder.with_name("SegmentationObject").is_dir()
    # Our results are no labels. The frames that we extracted are there to be labelled.
    return all(b'"command": "frames"' in record.read_bytes() for record in folder.glob(f"{STATE}/*/record.json"))


def sort_images(folder: Path, files: list[Path]) -> tuple[list[Path], list[Path]]:
    """The pictures and the masks among one folder's files. Files that are named alike are judged by a few of them."""
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    photos = {fold(file.stem) for file in images if file.suffix.lower() not in _LOSSLESS}
    alike: dict[tuple[str, bool, bool], list[Path]] = defaultdict(list)
    for file in images:
        alike[file.suffix.lower(), without_mask_suffix(file.stem) != file.stem, fold(file.stem) in photos].append(file)
    masks = set()
    for (suffix, named_so, has_photo), group in alike.items():
        if named_so or (suffix in _LOSSLESS and has_photo):
            masks.update(group)
        elif fold(folder.name) not in PICTURE_FOLDERS:
            in_mask_folder = _MASK_FOLDER.fullmatch(fold(folder.name)) and len(alike) == 1
            samples = {group[0], group[len(group) // 2], group[-1]}
            if in_mask_folder or (suffix in _LOSSLESS and 2 * sum(map(_looks_like_mask, samples)) >= len(samples)):
                masks.update(group)
    pictures = [file for file in images if file not in masks]
    return pictures, [file for file in images if file in masks]


def _looks_like_mask(path: Path) -> bool:
    """Nearly every pixel of a mask is like its neighbour, and few of a photo's are."""
    with suppress(VosError), open_image(path) as image:
        if image.mode in ("1", "P"):
            return True
        pixels = np.atleast_3d(np.asarray(image))
        changes = (pixels[:, 1:] != pixels[:, :-1]).any(2)
        return bool(changes.sum() <= (0.1 if pixels.shape[2] > 1 else 0.3) * changes.size)
    return False
