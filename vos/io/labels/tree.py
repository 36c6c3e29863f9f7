"""Sorts the files under a folder into videos, pictures, masks and text, opening only a few."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vos.core.errors import VosError
from vos.io.images import IMAGE_SUFFIXES, list_entries, open_image
from vos.io.labels.names import PICTURE_FOLDERS, fold, subfolder, without_mask_word
from vos.io.output import RUN_MARKER, STATE, SequenceOutput
from vos.io.paths import VIDEO_SUFFIXES

TEXT_SUFFIXES = frozenset({".json", ".xml", ".csv", ".tsv", ".txt"})
_MASK_FOLDER = re.compile(r"(.*[-_ ])?(masks?|gt|ground.?truth|segmentation\w*)")
_NO_LABELS = re.compile(r"(.*\.)?det\.txt|_classes\.csv", re.IGNORECASE)  # Detections, and a table of classes.
_PREVIEW = re.compile(r"(visuali[sz]ations?|[-_]viz)$", re.IGNORECASE)  # LabelMe's pictures with the labels drawn on.
_LOSSLESS = frozenset({".png", ".bmp", ".tif", ".tiff"})


@dataclass
class Tree:
    videos: list[Path] = field(default_factory=list)
    pictures: dict[Path, list[Path]] = field(default_factory=dict)
    """By folder."""
    masks: list[Path] = field(default_factory=list)
    texts: list[Path] = field(default_factory=list)
    yamls: list[Path] = field(default_factory=list)

    def sequences(self) -> list[Path]:
        """The videos and picture folders, except folders that hold a video or are named after one."""
        above = {folder for video in self.videos for folder in video.parents}
        names = {fold(video.stem) for video in self.videos}
        # Synthetic frames are flat enough to pass for masks, so with no other footage, masks are taken as frames.
        drawn = [] if self.videos or self.pictures else [mask.parent for mask in self.masks]
        folders = dict.fromkeys([*self.pictures, *drawn])
        return self.videos + [folder for folder in folders if folder not in above and fold(folder.name) not in names]


def scan(root: Path) -> Tree:
    """Walk a folder, leaving out vos's own results. If it holds no footage, those at its top count as its masks."""
    ours: dict[Path, Path] = {}
    tree, seen, folders = Tree(), set(), [root]
    while folders:
        folder = folders.pop()
        if folder.resolve() in seen:  # Symbolic links may form a loop.
            continue
        seen.add(folder.resolve())
        entries = list_entries(folder)
        inner = {entry: None for entry in entries if entry.is_dir()}
        folders += [entry for entry in reversed(inner) if _may_hold_labels(entry)]
        ours |= {file: folder for state in folder.glob(f"{STATE}/[!.]*/") for file in _results(folder, state.name)}
        files = [entry for entry in entries if entry not in inner and entry not in ours]
        tree.videos += [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
        tree.texts += [
            file for file in files if file.suffix.lower() in TEXT_SUFFIXES and not _NO_LABELS.fullmatch(file.name)
        ]
        tree.yamls += [file for file in files if file.suffix.lower() in (".yaml", ".yml")]
        pictures, masks = sort_images(folder, files)
        tree.masks += masks
        if pictures:
            tree.pictures[folder] = pictures
    if not (tree.videos or tree.pictures):
        tree.masks += [file for file, out in ours.items() if out == root and file.suffix == ".png" and file.exists()]
    return tree


def _results(out: Path, sequence: str) -> list[Path]:
    """The files that vos wrote for a sequence, except frames extracted for labelling."""
    try:
        record = SequenceOutput(out, sequence).read_record()
    except VosError:  # The command that wrote it reports it.
        return list((out / sequence).glob("*.png"))
    return [out / name for name in record["files"] if record["recipe"].get("command") != "frames"]


def _may_hold_labels(folder: Path) -> bool:
    if fold(folder.name) == "segmentationclass":  # Pascal VOC's, which repeats the instance masks without their ids.
        return not subfolder(folder.parent, "SegmentationObject").is_dir()
    return not (folder / RUN_MARKER).exists() and not _PREVIEW.search(folder.name)


def sort_images(folder: Path, files: list[Path]) -> tuple[list[Path], list[Path]]:
    """The pictures and the masks among one folder's files. Files that are named alike are judged by a few of them."""
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES and not _PREVIEW.search(file.stem)]
    photos = {fold(name) for file in images if file.suffix.lower() not in _LOSSLESS for name in (file.stem, file.name)}
    described = {fold(file.stem) for file in files if file.suffix.lower() in TEXT_SUFFIXES}
    masks = set()
    undecided: dict[str, list[Path]] = defaultdict(list)
    for file in images:
        stem, suffix = fold(file.stem), file.suffix.lower()
        if without_mask_word(stem) != stem or (suffix in _LOSSLESS and stem in photos):
            masks.add(file)
        elif stem not in described and fold(folder.name) not in PICTURE_FOLDERS:
            undecided[suffix].append(file)
    is_mask_folder = _MASK_FOLDER.fullmatch(fold(folder.name)) and not masks and len(undecided) == 1
    for suffix, group in undecided.items():
        if is_mask_folder or (suffix in _LOSSLESS and _look_like_masks(group)):
            masks.update(group)
    return [file for file in images if file not in masks], [file for file in images if file in masks]


def _look_like_masks(files: list[Path]) -> bool:
    """Whether most of three sampled files are flat: in a mask, nearly every pixel equals its neighbour."""
    votes = []
    for file in {files[0], files[len(files) // 2], files[-1]}:
        with suppress(VosError), open_image(file) as image:  # A damaged file is reported when it is read.
            if image.mode in ("1", "P"):
                votes.append(True)
            else:
                pixels = np.atleast_3d(np.asarray(image))
                changes = (pixels[:, 1:] != pixels[:, :-1]).any(2)
                votes.append(bool(changes.sum() <= (0.1 if pixels.shape[2] > 1 else 0.3) * changes.size))
    return 2 * sum(votes) >= len(votes)
