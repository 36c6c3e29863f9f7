"""Whether labels were drawn on a photo as it is stored, or as its EXIF orientation shows it.

LabelMe, CVAT, labelImg, Ultralytics and the browsers that VIA runs in show it upright, so that is assumed unless
the labels prove otherwise. COCO Annotator shows it as stored, as early releases of those tools did.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from vos.core.errors import VosError
from vos.core.types import Size
from vos.io.images import image_size, open_image
from vos.io.labels.base import ImageLabels
from vos.io.labels.drawn import DrawnLabels
from vos.io.orientation import EXIF_ORIENTATIONS, Orientation


class _Photo(NamedTuple):
    stored: Size
    orientation: Orientation


def orient(found: Sequence[ImageLabels]) -> list[ImageLabels]:
    """Set `orientation` on the labels that were drawn on the stored photo.

    Only a sideways, non-square photo shows which convention a tool follows. That then holds for its whole export.
    """
    photos = {labels: photo for labels in found if (photo := _rotated_photo(labels))}
    evidence = {labels: _drawn_as_stored(labels, photo) for labels, photo in photos.items()}
    conventions: dict[object, set[bool]] = defaultdict(set)
    for labels, as_stored in evidence.items():
        conventions[labels.export] |= set() if as_stored is None else {as_stored}

    def oriented(labels: ImageLabels, photo: _Photo) -> ImageLabels:
        tool = labels.tool if isinstance(labels, DrawnLabels) else None
        if isinstance(labels, DrawnLabels) and tool == "Label Studio":
            return _unstretched(labels, photo)
        convention = conventions[labels.export] if evidence[labels] is None else {evidence[labels]}
        if len(convention) > 1:
            problem = f"'{labels.name}' has an EXIF orientation, which some labels here follow and some ignore"
            raise VosError(problem, "Keep each tool's labels in a file or folder of their own.", path=labels.source)
        if not (True in convention if convention else tool == "COCO Annotator"):
            return labels
        if isinstance(labels, DrawnLabels):
            labels = replace(labels, size=labels.size or photo.stored)
        return replace(labels, orientation=photo.orientation)

    return [oriented(labels, photos[labels]) if labels in photos else labels for labels in found]


def _rotated_photo(labels: ImageLabels) -> _Photo | None:
    if labels.image is None or (isinstance(labels, DrawnLabels) and labels.relative):
        return None
    photo = _stored(labels.image)
    # A mask with an orientation of its own is turned as it is read.
    return None if photo and labels.path and _stored(labels.path) else photo


def _stored(path: Path) -> _Photo | None:
    with suppress(VosError), open_image(path) as image:  # A damaged photo is reported when it is read.
        # PNG's own `getexif` decodes all the pixels first. Every tool shows a TIFF upright.
        orientation = EXIF_ORIENTATIONS.get(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))
        if orientation and image.format != "TIFF":
            return _Photo((image.height, image.width), orientation)
    return None


def _drawn_as_stored(labels: ImageLabels, photo: _Photo) -> bool | None:
    """What the labels' size shows or, if they state none, where they lie. None if they fit both ways."""
    sizes = photo.stored, photo.orientation.size(photo.stored)
    fits = [False, False]
    if not isinstance(labels, DrawnLabels):
        with suppress(VosError):
            fits = [image_size(labels.source) == size for size in sizes]
    elif labels.size:
        fits = [labels.size == size for size in sizes]
    else:  # Centres, since an outline may run over the edge.
        centres = np.array([shape.xy.mean(0) for shape in labels.shapes if len(shape.xy)]).reshape(-1, 2)
        fits = [bool((centres <= size[::-1]).all()) for size in sizes]
    return None if fits[0] == fits[1] else fits[0]


def _unstretched(labels: DrawnLabels, photo: _Photo) -> DrawnLabels:
    """Undo Label Studio's stretch: it draws upright, but scales polygons (not boxes) to the stored size."""
    if labels.size != photo.stored:
        return labels
    upright = photo.orientation.size(photo.stored)
    scale = np.divide(upright, photo.stored, dtype=np.float32)[::-1]
    shapes = (replace(shape, xy=shape.xy * scale) if shape.kind == "polygon" else shape for shape in labels.shapes)
    return replace(labels, size=upright, shapes=tuple(shapes))
