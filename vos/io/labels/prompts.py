"""Objects marked only by clicks or a box, and finding them in labels of any format."""

from dataclasses import dataclass, replace

from vos.core.types import Mask
from vos.io.labels.base import ImageLabels, Size
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.shapes import Shape
from vos.vision.regions import measure_regions

Point = tuple[float, float]
"""A pixel's x and y."""


@dataclass(frozen=True)
class Prompt:
    """One object that is yet to be outlined."""

    id: int
    points: tuple[Point, ...] = ()
    box: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom edges."""


@dataclass(frozen=True)
class Marks:
    """All that the user marked on one frame."""

    outlined: Mask
    prompts: tuple[Prompt, ...] = ()
    background: tuple[Point, ...] = ()


def read_marks(labels: ImageLabels, size: Size, *, instances: bool = False) -> Marks:
    """Split labels into the objects with outlines and those without. Objects outside the picture are left out."""
    if labels.has_outlines or not isinstance(labels, DrawnLabels):
        return Marks(labels.mask(size, instances=instances))
    if labels.relative:
        labels = replace(labels, size=size)
    drawn, prompts = [shape for shape in labels.shapes if shape.is_background], []
    for object_id, shapes in labels.objects.items():
        if _only(labels, shapes).has_outlines:
            drawn += [replace(shape, id=object_id) for shape in shapes]
            continue
        clicked = [shape for shape in shapes if shape.kind != "box"]
        points = tuple((x, y) for shape in clicked for x, y in _only(labels, [shape]).points(size).tolist())
        # A point with a radius tells the fruit's extent as a box does.
        bounded = [replace(shape, id=1, label="") for shape in shapes if shape.kind == "box" or shape.radius]
        regions = measure_regions(_only(labels, bounded).mask(size)) if bounded else []
        box = next(((r.left, r.top, r.left + r.width, r.top + r.height) for r in regions), None)
        if points or box:
            prompts.append(Prompt(object_id, points, box))
    background = tuple((x, y) for x, y in labels.background_points.tolist() if 0 <= x < size[1] and 0 <= y < size[0])
    return Marks(_only(labels, drawn).mask(size), tuple(prompts), background)


def _only(labels: DrawnLabels, shapes: list[Shape]) -> DrawnLabels:
    return replace(labels, shapes=tuple(shapes))
