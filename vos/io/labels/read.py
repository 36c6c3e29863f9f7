"""Reads a label file or a folder of them, finds their pictures, and keeps only what a person labelled."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from vos.core.errors import VosError
from vos.core.text import printable
from vos.core.types import PathArg
from vos.io.images import IMAGE_SUFFIXES
from vos.io.labels import labelme, via, voc, yolo
from vos.io.labels.base import ImageLabels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.formats import FORMATS, TextReader
from vos.io.labels.names import fold, frame_number, is_frame_name, listed, without_mask_word
from vos.io.labels.orientation import orient
from vos.io.labels.pictures import PictureFinder
from vos.io.labels.png import MaskLabels, masks_of
from vos.io.labels.shapes import Shape
from vos.io.labels.text import parsing
from vos.io.labels.tree import Tree, scan
from vos.io.paths import VIDEO_SUFFIXES, require_input

OnFault = Callable[[VosError], None]
_NUMBERED = re.compile(r"(.*\D)[-_](\d{1,4})")


def stop(fault: VosError) -> None:
    """The default `OnFault`. One that returns makes a reader skip the faulty file and go on."""
    raise fault


def read_labels(
    path: PathArg, *, classes: Collection[str] | None = None, on_fault: OnFault = stop
) -> list[ImageLabels]:
    """One entry for each labelled picture, in any format. `classes` keeps only the objects of those names."""
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (a link keeps its name)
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
    finder, reader, shared = PictureFinder(tree), TextReader(), cache(masks_of)
    masks = (replace(shared(f.parent), name=without_mask_word(f.stem) or f.stem, source=f) for f in tree.masks)
    found = [_located(labels, finder) for labels in masks]
    masked = {labels.image for labels in found} - {None}
    unread: dict[Path, VosError] = {}
    for file in tree.texts:
        picture = finder.find(MaskLabels(name=file.stem, source=file))
        is_for_picture = picture is not None or frame_number(file.stem, "") is not None
        try:
            drawn = reader.read(file)
        except VosError as fault:
            if is_for_picture or file.suffix.lower() != ".txt" or re.search(r"(^gt|\.gt|_\d+)$", fold(file.stem)):
                on_fault(fault)
            continue
        if drawn is None and is_for_picture:
            unread[picture or file] = VosError("is in no label format that can be read", f"Give {FORMATS}.", path=file)
        if not (drawn and drawn[0].format == voc.NAME and picture in masked):  # VOC repeats its masks as boxes.
            found += [
                _located(one, finder) for one in drawn or () if one.shapes or is_for_picture or one.name != file.stem
            ]
    # Beside a picture that has labels in another file, an unknown one is only a caption or the camera's notes.
    labelled = {labels.image for labels in found}
    for picture in sorted(unread.keys() - labelled):
        on_fault(unread[picture])
    # The few fruit that were clicked as examples yield to a picture's full labels.
    full = {labels.image for labels in found if not labels.format.endswith("points")} - {None}
    found = [labels for labels in found if not (labels.format.endswith("points") and labels.image in full)]
    # YOLO has no file for a picture without fruit.
    folders = {
        one.image.parent: one for one in found if isinstance(one, DrawnLabels) and one.format == yolo.NAME and one.image
    }
    for folder, one in folders.items():
        rest = (file for file in finder.index(folder).files if file not in labelled and not is_frame_name(file.stem))
        found += [replace(one, name=file.stem, image=file, shapes=(), implied=True) for file in rest]
    return _finish(found, classes)


def _located(labels: ImageLabels, finder: PictureFinder) -> ImageLabels:
    # Tools that read VOC go by the file's own name, so the name inside it is often stale.
    image = finder.find(replace(labels, name=labels.source.stem)) if labels.format == voc.NAME else None
    if labels.frame is None or labels.name.startswith("frame"):
        image = image or finder.find(labels)
    if image is None and isinstance(labels, DrawnLabels) and labels.embedded:
        image = labelme.unpack_picture(labels)
    return labels if image is None else replace(labels, image=image, name=image.stem)


def _finish(found: Sequence[ImageLabels], classes: Collection[str] | None) -> list[ImageLabels]:
    batches = defaultdict(list)
    for labels in orient(found):
        batches[labels.batch].append(labels)
    wanted = frozenset(map(fold, [classes] if isinstance(classes, str) else classes or ()))
    found = [labels for batch in batches.values() for labels in _with_ids(_by_people(batch), wanted)]
    # 0 is background, so where users count from 0, every id moves up by one.
    if any(shape.id == 0 for labels in found for shape in labels.shapes):
        found = [_changed(one, lambda s: s if s.id is None else replace(s, id=s.id + 1)) for one in found]
    return _of_classes(found, wanted) if wanted and found else list(found)


def _by_people(batch: list[ImageLabels]) -> list[ImageLabels]:
    """Exports also list the pictures that nobody opened, and the frames that the tool filled in by itself.

    An empty entry means "no fruit" only if at least half have objects, and never for a frame in a file of many.
    """
    blank = {labels for labels in batch if labels.is_blank}
    is_shared = len(batch) > 1 and batch[0].batch[1] == batch[0].source
    unseen = {one for one in blank if is_shared and (one.frame is not None or is_frame_name(one.name))}
    if len(blank) < len(batch) < 2 * len(blank):
        unseen = blank
    if names := [one.name for one in batch if one in unseen and not (isinstance(one, DrawnLabels) and one.implied)]:
        message = "%s: nothing is drawn on %s, so they count as not labelled, and not as showing no fruit."
        logging.getLogger("vos").warning(message, printable(str(batch[0].batch[1])), listed(names, 3))
    return [one for one in batch if one not in unseen and not (one.shapes and all(s.interpolated for s in one.shapes))]


def _with_ids(batch: list[ImageLabels], classes: Collection[str]) -> list[ImageLabels]:
    """Where every object is typed a name like `orange-2`, and pictures seldom repeat one, the number is its id."""
    shapes = [shape for labels in batch for shape in labels.shapes if not shape.is_background]
    needs_ids = len(shapes) > len(batch) or (shapes and is_frame_name(batch[0].name))
    if not needs_ids or batch[0].format not in (labelme.NAME, via.NAME):
        return batch
    distinct = sum(len({shape.label for shape in one.shapes if not shape.is_background}) for one in batch)
    named = all(s.id is None and _NUMBERED.fullmatch(s.label) and fold(s.label) not in classes for s in shapes)

    def numbered(shape: Shape) -> Shape:
        return replace(shape, label=name[1], id=int(name[2])) if (name := _NUMBERED.fullmatch(shape.label)) else shape

    return [_changed(labels, numbered) for labels in batch] if named and 4 * distinct >= 3 * len(shapes) else batch


def _changed(labels: ImageLabels, change: Callable[[Shape], Shape | None]) -> ImageLabels:
    with parsing(labels.source, labels.format):
        return replace(labels, shapes=tuple(filter(None, map(change, labels.shapes))))


def _of_classes(found: Sequence[ImageLabels], wanted: frozenset[str]) -> list[ImageLabels]:
    known = {shape.label for labels in found for shape in labels.shapes}.union(*{labels.classes for labels in found})
    if bare := next((labels.path for labels in found if labels.path and not labels.classes), None):
        raise no_classes(bare)
    if unknown := wanted - set(map(fold, known)):
        remedy = f"Use one of: {listed(sorted(known), 30)}." if any(known) else "Its objects have no class names."
        raise VosError(f"has no class named {listed(sorted(unknown))}", remedy, path=found[0].source)
    found = [_changed(labels, lambda s: s if fold(s.label) in wanted or s.is_background else None) for labels in found]
    return [replace(labels, only=wanted) if isinstance(labels, MaskLabels) else labels for labels in found]


def no_classes(path: Path) -> VosError:
    return VosError("masks have ids but no class names", "Leave out the classes.", path=path)
