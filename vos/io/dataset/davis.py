"""The DAVIS layout, of 2016 and of 2017."""

from functools import partial
from pathlib import Path

from vos.core.errors import VosError
from vos.io.dataset.clip import Clip
from vos.io.dataset.splits import choose_listed
from vos.io.images import IMAGE_SUFFIXES, list_entries, list_files, subfolders
from vos.io.labels import ImageLabels
from vos.io.labels.names import fold, listed, subfolder
from vos.io.labels.png import MaskLabels
from vos.io.labels.read import OnFault
from vos.io.masks.files import mask_folder

FRAMES, MASKS, UNSUPERVISED_MASKS = "JPEGImages", "Annotations", "Annotations_unsupervised"


def is_davis(root: Path) -> bool:
    tops = [name for name in (FRAMES, MASKS, UNSUPERVISED_MASKS, "ImageSets") if subfolders(subfolder(root, name))]
    if len(tops) != 1 or tops == ["ImageSets"]:  # Pascal VOC has the same folders, with files directly inside.
        return len(tops) > 1
    # Beside videos or other folders, `Annotations` is any data set's name for its labels.
    return sum(entry.suffix.lower() not in (".md", ".txt") for entry in list_entries(root)) == 1


def davis_splits(root: Path) -> dict[str, Path]:
    """Split files as `val` and as `2016/val`. A bare name means the latest year's."""
    sets = subfolder(root, "ImageSets")
    splits = {}
    for folder in [sets, *sorted(subfolders(sets), key=lambda path: path.name.isdigit())] if sets.is_dir() else []:
        for file in list_files(folder, {".txt"}):
            splits[fold(file.stem)] = splits[fold(f"{folder.name}/{file.stem}")] = file
    return splits


def davis_clips(
    root: Path, split_file: Path | None, resolution: str | None, unsupervised: bool, on_fault: OnFault
) -> list[Clip]:
    masks = subfolder(root, MASKS)
    if unsupervised and subfolder(root, UNSUPERVISED_MASKS).is_dir():
        masks = subfolder(root, UNSUPERVISED_MASKS)
    frames = subfolder(root, FRAMES)
    if level := _resolution(root, [masks, frames], resolution):
        masks, frames = subfolder(masks, level), subfolder(frames, level)
    # A sequence has its frames' name, where its two folders spell it differently.
    names = [folder.name for folder in subfolders(frames)]
    framed = set(map(fold, names))
    names = sorted(names + [folder.name for folder in subfolders(masks) if fold(folder.name) not in framed])
    if split_file is not None:
        names = choose_listed(split_file, names, on_fault)
    # The 2016 splits of the 2017 download share its masks, and score all their objects as one.
    merged = split_file is not None and fold(split_file.parent.name) in {"2016", "480p", "1080p"}
    return [
        Clip(name, frames / name, partial(_masks, masks, name, merged), partial(_files, frames / name), on_fault)
        for name in names
    ]


def _resolution(root: Path, tops: list[Path], wanted: str | None) -> str | None:
    """The folder between `JPEGImages` and the sequences. YouTube-VOS and MOSE have none."""
    levels = [
        fold(folder.name)
        for top in tops
        for folder in subfolders(top)
        if any(path.is_dir() for path in folder.glob("[!._]*"))
    ]
    if wanted is not None and fold(wanted) not in levels:
        raise VosError(f"has no resolution '{wanted}'", f"Use one of: {listed(sorted(set(levels)))}.", path=root)
    return wanted or max(levels, key=lambda level: (levels.count(level), level == "480p"), default=None)


def _files(folder: Path) -> list[Path]:
    return list_files(folder, IMAGE_SUFFIXES) if folder.is_dir() else []


def _masks(masks: Path, sequence: str, merged: bool) -> list[ImageLabels]:
    folder = mask_folder(files := _files(subfolder(masks, sequence)))
    return [MaskLabels(name=file.stem, source=file, merged=merged, folder=folder) for file in files]
