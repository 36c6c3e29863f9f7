"""Reads a label file or a folder of them, and finds their pictures."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.images import IMAGE_SUFFIXES
from vos.io.labels import yolo
from vos.io.labels.base import ImageLabels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.formats import FORMATS, TextReader
from vos.io.labels.names import are_frames, fold, frame_number, listed, without_mask_word
from vos.io.labels.orientation import orient
from vos.io.labels.pictures import PictureFinder
from vos.io.labels.png import MaskLabels
from vos.io.labels.text import parsing
from vos.io.labels.tree import Tree, scan
from vos.io.paths import VIDEO_SUFFIXES, require_input

OnFault = Callable[[VosError], None]


def stop(fault: VosError) -> None:
    """The default `OnFault`. One that returns makes a reader skip the faulty file and go on."""
    raise fault


def read_labels(
    path: PathArg, *, classes: Collection[str] | None = None, on_fault: OnFault = stop
) -> list[ImageLabels]:
    """One entry for each labelled picture, in any format. `classes` keeps only the objects of those names."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its name)
    require_input(path)
    if path.is_dir():
        found = read_tree(scan(path), classes, on_fault)
    elif path.suffix.lower() in IMAGE_SUFFIXES | {".gif", ".pgm"}:
        found = read_tree(Tree(masks=[path]), classes, on_fault)
    elif path.suffix.lower() in VIDEO_SUFFIXES:
        raise VosError("is a video, not labels", "Give its label file, or the folder that holds both.", path=path)
    else:
        finder = PictureFinder(Tree())
        found = _finish([_located(labels, finder) for labels in TextReader().read(path) or ()], classes)
    if not found:
        raise VosError("holds no labels that can be read", f"Give {FORMATS}.", path=path)
    return found


def read_tree(tree: Tree, classes: Collection[str] | None, on_fault: OnFault) -> list[ImageLabels]:
    """All the labels among files that may also be notes, class lists and split files."""
    finder, reader = PictureFinder(tree), TextReader()
    found = [_located(MaskLabels(name=without_mask_word(f.stem) or f.stem, source=f), finder) for f in tree.masks]
    unread: dict[Path, VosError] = {}
    for file in tree.texts:
        picture = finder.find(MaskLabels(name=file.stem, source=file))
        is_for_picture = picture is not None or frame_number(file.stem, "") is not None
        try:
            drawn = reader.read(file)
        except VosError as fault:
            if is_for_picture or file.suffix.lower() != ".txt":
                on_fault(fault)
            continue
        if drawn is None and is_for_picture:
            unread[picture or file] = VosError("is in no label format that can be read", f"Give {FORMATS}.", path=file)
        found += [_located(one, finder) for one in drawn or () if one.shapes or is_for_picture or one.name != file.stem]
    # Beside a picture that has labels in another file, an unknown one is only a caption or the camera's notes.
    labelled = {labels.image for labels in found}
    for picture, unknown in unread.items():
        if picture not in labelled:
            on_fault(unknown)
    return _finish([*found, *_empty_pictures(found, finder)], classes)


def _located(labels: ImageLabels, finder: PictureFinder) -> ImageLabels:
    image = finder.find(labels) if labels.frame is None else None
    return labels if image is None else replace(labels, image=image, name=image.stem)


def _finish(found: Sequence[ImageLabels], classes: Collection[str] | None) -> list[ImageLabels]:
    found = _ids_from_one(orient(found))
    return _of_classes(found, [classes] if isinstance(classes, str) else classes) if classes and found else list(found)


def _empty_pictures(found: Sequence[ImageLabels], finder: PictureFinder) -> list[DrawnLabels]:
    """YOLO has no file for a picture without fruit. But where most have none, those were not labelled.

    Nor were the frames of a video, which people skip far more often than they find them empty.
    """
    labelled = {labels.image for labels in found}
    examples = {
        labels.image.parent: (labels.image, labels)
        for labels in found
        if isinstance(labels, DrawnLabels) and labels.format == yolo.NAME and labels.image
    }
    empty = []
    for image, example in examples.values():
        pictures = finder.neighbours(image)
        rest = [picture for picture in pictures if picture not in labelled]
        if 2 * len(rest) <= len(pictures) and not are_frames(picture.stem for picture in pictures):
            empty += [replace(example, name=picture.stem, image=picture, shapes=(), implied=True) for picture in rest]
    return empty


def _ids_from_one(found: Sequence[ImageLabels]) -> Sequence[ImageLabels]:
    """0 is background, so where users count from 0, every id moves up by one."""
    if not any(shape.id == 0 for labels in found if isinstance(labels, DrawnLabels) for shape in labels.shapes):
        return found
    moved = []
    for labels in found:
        if isinstance(labels, DrawnLabels):
            with parsing(labels.source, labels.format):
                shapes = tuple(s if s.id is None else replace(s, id=s.id + 1) for s in labels.shapes)
            labels = replace(labels, shapes=shapes)
        moved.append(labels)
    return moved


def _of_classes(found: Sequence[ImageLabels], classes: Collection[str]) -> list[ImageLabels]:
    drawn = [labels for labels in found if isinstance(labels, DrawnLabels)]
    if len(drawn) < len(found):
        raise no_classes(next(labels.source for labels in found if labels.path))
    known = {shape.label for labels in drawn for shape in labels.shapes}.union(*{labels.classes for labels in drawn})
    wanted = set(map(fold, classes))
    if unknown := wanted - set(map(fold, known)):
        remedy = f"Use one of: {listed(sorted(known), 30)}." if any(known) else "Its objects have no class names."
        raise VosError(f"has no class named {listed(sorted(unknown))}", remedy, path=found[0].source)
    return [
        replace(labels, shapes=tuple(s for s in labels.shapes if fold(s.label) in wanted or s.is_background))
        for labels in drawn
    ]


def no_classes(path: Path) -> VosError:
    return VosError("masks have ids but no class names", "Leave out the classes.", path=path)
