"""Labels that are a list of shapes, which is what every text format holds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, Literal
from urllib.parse import unquote

import numpy as np

from vos.core.errors import VosError
from vos.core.types import Mask, Points, Size
from vos.io.images import IMAGE_SUFFIXES, image_size
from vos.io.labels.base import ImageLabels, ObjectBoxes, inner_point
from vos.io.labels.names import fold
from vos.io.labels.patch import Patch
from vos.io.labels.shapes import Shape, parse_int
from vos.io.labels.text import MAX_OBJECTS, parsing
from vos.io.masks.ids import Decoded

Tool = Literal["COCO Annotator", "Label Studio"]
"""The tools that can be recognised in a file and treat EXIF orientation unusually."""


@dataclass(frozen=True, kw_only=True, eq=False)
class DrawnLabels(ImageLabels):
    size: Size | None = None
    """The size of the picture that they were drawn on, if known."""
    relative: bool = False
    """Whether coordinates are fractions of the picture's width and height."""
    embedded: bool = False
    """Whether the label file holds a copy of the picture."""
    implied: bool = False
    """Whether the picture has no label file, and is taken to be empty as YOLO takes it."""
    tool: Tool | None = None

    def __post_init__(self) -> None:
        if len(self.shapes) > MAX_OBJECTS:
            raise ValueError(f"'{self.name}' has {len(self.shapes):,} shapes, and the limit is {MAX_OBJECTS:,}")

    @cached_property
    def objects(self) -> dict[int, list[Shape]]:
        """The parts of each object, by its id. Objects without one take the lowest numbers that are free."""
        parts: dict[object, list[Shape]] = {}
        for shape in sorted(self.shapes, key=lambda shape: shape.id is None):
            if shape.is_background:
                continue
            key: object = shape
            if shape.id is not None or shape.group is not None:
                key = fold(shape.label), shape.id, shape.group if shape.id is None else None
            elif shape.kind == "point":
                key = tuple(shape.xy[0].tolist())  # A point listed twice counts once.
            parts.setdefault(key, []).append(shape)
        taken = {shapes[0].id or shapes[0].group for shapes in parts.values()}
        free = (number for number in count(1) if number not in taken)
        objects: dict[int, list[Shape]] = {}
        for shapes in parts.values():
            wanted = shapes[0].id or shapes[0].group
            if not isinstance(wanted, int) or not 0 < wanted <= MAX_OBJECTS or wanted in objects:
                wanted = next(free)
            objects[wanted] = shapes
        return dict(sorted(objects.items()))

    @property
    def has_ids(self) -> bool:
        return all(shapes[0].id == object_id for object_id, shapes in self.objects.items())

    @property
    def has_outlines(self) -> bool:
        return all(_outlines(shapes) for shapes in self.objects.values())

    @property
    def background_points(self) -> Points:
        found = [shape.xy for shape in self.shapes if shape.is_background and shape.kind == "point"]
        xy = np.unique(np.concatenate([super().background_points, *found]), axis=0)
        if self.relative and found:
            if not (size := self.size or (self.image and image_size(self.image))):
                problem = f"gives fractions of '{self.name}', which was not found"
                raise VosError(problem, "Put the picture beside its labels, or in `images`.", path=self.source)
            return xy * np.array(size[::-1], np.float32)
        return xy if self.size is None else self.orientation.points(xy, self.size, pixels=True)

    def decode(self, size: Size) -> Decoded:
        ignored = [replace(shape, label="", id=1) for shape in _outlines(self.shapes) if fold(shape.label) == "ignore"]
        ids = self.mask(size)
        void = (replace(self, shapes=tuple(ignored)).mask(size) > 0) & (ids == 0) if ignored else None
        return Decoded(ids, void, numbered=False)

    def mask(self, size: Size, *, instances: bool = False) -> Mask:
        canvas = self._canvas(size)
        mask: Mask = np.zeros(canvas, np.uint16 if max(self.objects, default=0) > 254 else np.uint8)
        # Smaller objects are drawn in front: outlines often include hidden parts, and would cover them.
        z_order = np.full(max(self.objects, default=0) + 1, -np.inf)
        for object_id, shapes in self.objects.items():
            patches = self.patches(shapes, canvas)
            z_order[object_id] = shapes[0].layer - sum(patch.pixels.sum() for patch in patches) / (mask.size + 1)
            for patch in patches:
                under = mask[patch.window]
                under[patch.pixels & (z_order[under] <= z_order[object_id])] = object_id
        for patch in self.patches([shape for shape in _outlines(self.shapes) if shape.is_background], canvas):
            # A background outline cuts holes, but leaves the objects that lie wholly inside it.
            under = mask[patch.window]
            covered = np.bincount(under[patch.pixels], minlength=len(z_order))
            under[patch.pixels & (covered < np.bincount(mask.ravel(), minlength=len(z_order)))[under]] = 0
        return self.orientation.picture(mask)

    def points(self, size: Size) -> Points:
        canvas = self._canvas(size)
        found = (self._point(shapes, canvas) for shapes in self.objects.values())
        xy = np.array([point for point in found if point is not None], np.float32).reshape(-1, 2)
        return self.orientation.points(xy, canvas, pixels=True)

    def object_boxes(self, size: Size, *, instances: bool = False) -> ObjectBoxes:
        canvas, boxes = self._canvas(size), {}
        for object_id, shapes in self.objects.items():
            corners = [self._scaled(shape, canvas).xy for shape in shapes if shape.kind == "box"]
            for patch in [] if corners else self.patches(shapes, canvas):
                y, x = (np.flatnonzero(patch.pixels.any(axis))[[0, -1]] + [0, 1] for axis in (1, 0))
                corners.append(np.c_[x + patch.left, y + patch.top])
            if corners:
                xy = self.orientation.points(np.concatenate(corners), canvas, pixels=False)
                boxes[object_id] = [*xy.min(0), *xy.max(0)]
        firsts = [self.objects[object_id][0] for object_id in boxes]
        classes, scores = [shape.label for shape in firsts], np.array([shape.score for shape in firsts], np.float64)
        edges = np.array(list(boxes.values()), np.float64).reshape(-1, 4)
        return ObjectBoxes(list(boxes), edges, classes if any(classes) else [], scores)

    def outside(self, size: Size) -> list[int]:
        """The objects that lie wholly outside the picture, which `mask` and `points` leave out."""
        canvas = self._canvas(size)
        ends = np.ones(2) if self.relative else np.array(canvas[::-1])
        return [
            object_id
            for object_id, shapes in self.objects.items()
            if not any(((shape.xy > 0) & (shape.xy < ends)).all(1).any() for shape in shapes)
            and self._point(shapes, canvas) is None
        ]

    def _point(self, shapes: list[Shape], canvas: Size) -> Points | None:
        for shape in shapes:
            if shape.kind == "point":
                xy, ends = self._scaled(shape, canvas).xy[0], np.array(canvas[::-1])
                if ((xy > -1) & (xy <= ends)).all():  # Tools allow a click on the very edge.
                    return np.clip(xy, 0, ends - 1)
        patches = self.patches([shape for shape in shapes if shape.kind != "point"], canvas)
        if not patches:
            return None
        largest = max(patches, key=lambda patch: patch.pixels.sum())
        return inner_point(largest.pixels) + np.array([largest.left, largest.top], np.float32)

    def patches(self, shapes: list[Shape], canvas: Size) -> list[Patch]:
        """The pixels of one object's parts. An outline outranks a box or a point beside it."""
        with parsing(self.source, self.format):
            patches = [self._scaled(shape, canvas).patch(canvas) for shape in _outlines(shapes) or shapes]
        return [patch for patch in patches if patch.pixels.any()]

    def _scaled(self, shape: Shape, canvas: Size) -> Shape:
        if not self.relative:
            return shape
        radius = shape.radius * canvas[1] if shape.radius < 1 else shape.radius
        return replace(shape, xy=shape.xy * np.array(canvas[::-1], np.float32), radius=radius)

    def _canvas(self, size: Size) -> Size:
        """The size to draw at, for a picture whose upright size this is."""
        canvas = self.orientation.size(size)
        if self.size is not None and self.size != canvas and not self.relative:
            problem = f"'{self.name}' was labelled at {self.size[1]}×{self.size[0]}, but is {size[1]}×{size[0]}"
            raise VosError(problem, "Use the pictures that were labelled, at their own size.", path=self.source)
        return canvas


def _outlines(shapes: Iterable[Shape]) -> list[Shape]:
    return [shape for shape in shapes if shape.kind in ("polygon", "bitmap")]


def drawn_on(reference: str | None, source: Path, format: str, shapes: Iterable[Shape], **more: Any) -> DrawnLabels:
    """Make the labels of the picture at `reference`, a path or URL. None means the one named as the label file is."""
    if reference is None:
        reference = source.stem
    elif "?d=" in reference:  # Label Studio's local storage
        reference = unquote(reference.partition("?d=")[2])
    elif "://" in reference:
        reference = re.sub(r"[?#].*", "", reference)
    path = PureWindowsPath(reference.strip())
    name = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
    if not name.strip(". ") or re.search(r"[\x00-\x1f\ud800-\udfff]", name):
        raise ValueError(f"{reference!r} does not name a picture")
    folders = path.parts[bool(path.anchor) : -1] or more.get("folders", ())
    return DrawnLabels(name=name, source=source, format=format, shapes=tuple(shapes), **{**more, "folders": folders})


def stated_size(height: Any, width: Any) -> Size | None:
    size = parse_int(height or 0), parse_int(width or 0)
    return size if min(size) > 0 else None
