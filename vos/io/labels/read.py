"""Reads a label file or a folder of them, finds their pictures, and keeps only what a person labelled."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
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
from vos.io.paths import VIDEO_SUFFIXES, absolute, require_input

OnFault = Callable[[VosError], None]
_NUMBERED = re.compile(r"(.*\D)[-_](\d{1,4})")


def stop(fault: VosError) -> None:
    """The default `OnFault`. One that returns makes a reader skip the faulty file and go on."""
    raise fault


def read_labels(
    path: PathArg, *, classes: Collection[str] | None = None, on_fault: OnFault = stop
) -> list[ImageLabels]:
    """Read a label file or folder in any format, as one entry a labelled picture. `classes` keeps only those named.

    masks = [labels.mask((1080, 1920)) for labels in read_labels("annotations.json")]  # (H, W) ids
    """
    path = absolute(Path(path).expanduser())
    require_input(path)
    if path.is_dir():
        found = read_tree(scan(path), classes, on_fault)
    elif path.suffix.lower() in IMAGE_SUFFIXES | {".gif", ".pgm"}:
        found = read_tree(Tree(masks=[path]), classes, on_fault)
    elif path.suffix.lower() in VIDEO_SUFFIXES:
        raise VosError("is a video, not labels", "Give its label file, or the folder that holds both.", path=path)
    else:
        finder = PictureFinder(Tree())
        found = _normalise([_with_picture(labels, finder) for labels in TextReader().read(path) or ()], classes)
    if not found:
        raise VosError("holds no labels that can be read", f"Give {FORMATS}.", path=path)
    return found


def read_tree(tree: Tree, classes: Collection[str] | None, on_fault: OnFault) -> list[ImageLabels]:
    """Read all the labels in a scanned folder, skipping notes, class lists and split files."""
    finder, reader, by_folder = PictureFinder(tree), TextReader(), defaultdict(list)
    for file in tree.masks:
        by_folder[file.parent].append(file)
    shared = {folder: masks_of(files) for folder, files in by_folder.items()}
    masks = (replace(shared[f.parent], name=without_mask_word(f.stem) or f.stem, source=f) for f in tree.masks)
    found = [_with_picture(labels, finder) for labels in masks]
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
                _with_picture(one, finder)
                for one in drawn or ()
                if one.shapes or is_for_picture or one.name != file.stem
            ]
    # Beside a picture that has labels in another file, an unknown one is only a caption or the camera's notes.
    labelled = {labels.image for labels in found}
    for picture in sorted(unread.keys() - labelled):
        on_fault(unread[picture])
    # Drop a picture's points if it also has boxes or outlines: they are example clicks.
    full = {labels.image for labels in found if not labels.format.endswith("points")} - {None}
    found = [labels for labels in found if not (labels.format.endswith("points") and labels.image in full)]
    # YOLO has no file for a picture without fruit.
    folders = {
        one.image.parent: one for one in found if isinstance(one, DrawnLabels) and one.format == yolo.NAME and one.image
    }
    for folder, one in folders.items():
        rest = (file for file in finder.index(folder).files if file not in labelled and not is_frame_name(file.stem))
        found += [replace(one, name=file.stem, image=file, shapes=(), implied=True) for file in rest]
    return _normalise(found, classes)


def _with_picture(labels: ImageLabels, finder: PictureFinder) -> ImageLabels:
    # Tools that read VOC go by the file's own name, so the name inside it is often stale.
    image = finder.find(replace(labels, name=labels.source.stem)) if labels.format == voc.NAME else None
    if labels.frame is None or labels.name.startswith("frame"):
        image = image or finder.find(labels)
    if image is None and isinstance(labels, DrawnLabels) and labels.embedded:
        image = labelme.unpack_picture(labels)
    return labels if image is None else replace(labels, image=image, name=image.stem)


def _normalise(found: Sequence[ImageLabels], classes: Collection[str] | None) -> list[ImageLabels]:
    exports = defaultdict(list)
    for labels in orient(found):
        exports[labels.export].append(labels)
    wanted = frozenset(map(fold, [classes] if isinstance(classes, str) else classes or ()))
    found = [labels for export in exports.values() for labels in _ids_from_names(_drop_unreviewed(export), wanted)]
    # 0 is background, so where users count from 0, every id moves up by one.
    if any(shape.id == 0 for labels in found for shape in labels.shapes):
        found = [_map_shapes(one, lambda s: s if s.id is None else replace(s, id=s.id + 1)) for one in found]
    found = _one_spelling(found)
    return _of_classes(found, wanted) if wanted and found else list(found)


def _one_spelling(found: Sequence[ImageLabels]) -> Sequence[ImageLabels]:
    """Give each class the spelling that it has first, so that `Ripe` and `ripe` are one."""
    names = dict.fromkeys(shape.label for labels in found for shape in labels.shapes)
    first = {fold(name): name.strip() for name in reversed(names)}
    if names.keys() == {*first.values()}:
        return found
    return [_map_shapes(labels, lambda shape: replace(shape, label=first[fold(shape.label)])) for labels in found]


def _drop_unreviewed(export: list[ImageLabels]) -> list[ImageLabels]:
    """Drop the entries for pictures that nobody opened, and for frames that the tool only interpolated.

    An empty entry is kept as "no fruit" if at least half have objects, but never for a frame in a file of many.
    """
    blank = {labels for labels in export if labels.is_blank}
    is_shared = len(export) > 1 and export[0].export[1] == export[0].source
    unreviewed = {one for one in blank if is_shared and (one.frame is not None or is_frame_name(one.name))}
    if len(blank) < len(export) < 2 * len(blank):
        unreviewed = blank
    if names := [
        one.name for one in export if one in unreviewed and not (isinstance(one, DrawnLabels) and one.implied)
    ]:
        message = "%s: nothing is drawn on %s, so they count as not labelled, and not as showing no fruit."
        logging.getLogger("vos").warning(message, printable(str(export[0].export[1])), listed(names, 3))
    return [
        one for one in export if one not in unreviewed and not (one.shapes and all(s.interpolated for s in one.shapes))
    ]


def _ids_from_names(export: list[ImageLabels], classes: Collection[str]) -> list[ImageLabels]:
    """Read `orange-2` as class `orange` and id 2, if every object has such a name and pictures seldom repeat one."""
    shapes = [shape for labels in export for shape in labels.shapes if not shape.is_background]
    needs_ids = len(shapes) > len(export) or (shapes and is_frame_name(export[0].name))
    if not needs_ids or export[0].format not in (labelme.NAME, via.NAME):
        return export
    distinct = sum(len({shape.label for shape in one.shapes if not shape.is_background}) for one in export)
    named = all(s.id is None and _NUMBERED.fullmatch(s.label) and fold(s.label) not in classes for s in shapes)

    def numbered(shape: Shape) -> Shape:
        return replace(shape, label=name[1], id=int(name[2])) if (name := _NUMBERED.fullmatch(shape.label)) else shape

    return [_map_shapes(labels, numbered) for labels in export] if named and 4 * distinct >= 3 * len(shapes) else export


def _map_shapes(labels: ImageLabels, change: Callable[[Shape], Shape | None]) -> ImageLabels:
    with parsing(labels.source, labels.format):
        return replace(labels, shapes=tuple(filter(None, map(change, labels.shapes))))


def _of_classes(found: Sequence[ImageLabels], wanted: frozenset[str]) -> list[ImageLabels]:
    known = {shape.label for labels in found for shape in labels.shapes}.union(*{labels.classes for labels in found})
    if bare := next((labels.path for labels in found if labels.path and not labels.classes), None):
        raise no_classes(bare)
    if unknown := wanted - set(map(fold, known)):
        remedy = f"Use one of: {listed(sorted(known), 30)}." if any(known) else "Its objects have no class names."
        raise VosError(f"has no class named {listed(sorted(unknown))}", remedy, path=found[0].source)
    found = [
        _map_shapes(labels, lambda s: s if fold(s.label) in wanted or s.is_background else None) for labels in found
    ]
    return [replace(labels, only=wanted) if isinstance(labels, MaskLabels) else labels for labels in found]


def no_classes(path: Path) -> VosError:
    return VosError("masks have ids but no class names", "Leave out the classes.", path=path)
