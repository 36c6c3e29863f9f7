"""What a picture's labels say about each fruit's extent and class."""

from dataclasses import replace

import numpy as np

from vos.core.types import Mask, Size
from vos.io.labels.base import ImageLabels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.shapes import Shape


def has_extents(labels: ImageLabels) -> bool:
    """Whether every fruit has an outline or a box."""
    if not isinstance(labels, DrawnLabels):
        return labels.has_outlines
    return all(any(shape.kind not in ("point", "line") for shape in parts) for parts in labels.objects.values())


def extents(labels: ImageLabels, size: Size) -> Mask:
    """One id a fruit. A fruit with only a box is the ellipse in that box."""
    if isinstance(labels, DrawnLabels) and not labels.has_outlines:
        outlined = [parts for parts in labels.objects.values() if any(s.kind in ("polygon", "bitmap") for s in parts)]
        kept = {shape for parts in outlined for shape in parts}
        labels = replace(labels, shapes=tuple(shape if shape in kept else _rounded(shape) for shape in labels.shapes))
    return labels.mask(size, instances=True).astype(np.uint16)


def class_names(labels: ImageLabels, size: Size) -> dict[int, str]:
    """The class of each id that has one."""
    if isinstance(labels, DrawnLabels):
        return {number: parts[0].label for number, parts in labels.objects.items() if parts[0].label}
    if not labels.classes:
        return {}
    found = labels.object_boxes(size, instances=True)
    return {int(number): name for number, name in zip(found.ids, found.classes, strict=False) if name}


def names_by_point(labels: ImageLabels, size: Size) -> dict[int, str]:
    """The class of each of `labels.points`, which are numbered from 1."""
    if not isinstance(labels, DrawnLabels):
        return class_names(labels, size)
    outside = set(labels.outside(size))
    inside = (parts for number, parts in labels.objects.items() if number not in outside)
    return {number: parts[0].label for number, parts in enumerate(inside, 1)}


def _rounded(shape: Shape) -> Shape:
    if shape.kind != "box" or shape.is_background:
        return shape
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    axes = (shape.xy[[1, 3]] - shape.xy[0]) / 2
    rim = shape.xy.mean(axis=0) + np.c_[np.cos(angles), np.sin(angles)] @ axes
    return replace(shape, kind="polygon", xy=rim.astype(np.float32))
